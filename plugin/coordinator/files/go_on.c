/* Writes the command that continues the run once this job is over. Runs as the job's user. It is
 * only printed: the user's shell runs it, if they wish. */
#include "coordinator/files/go_on.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "launch/launch.h"
#include "launch/quote.h"
#include "store/private.h"
#include "util/files.h"
#include "util/text.h"

#define ADVICE_MAX 128 /* of its own words */

_Static_assert(ORIGIN_WORDS_MAX >= WORDS_MAX, "a record holds any command whole");

static struct origin origin;

const struct origin *go_on_origin(void)
{
    return &origin;
}

static int keep_file(const char *name, const char *text, char path[PATH_MAX])
{
    struct fault ignored;
    int part = private_make(origin.dir, &ignored);
    int result = part < 0 ? -1 : private_write(part, name, text, true);
    files_close(part);
    return result < 0 ? -1 : private_path(origin.dir, name, path);
}

char *go_on_read_script(void)
{
    return files_read_whole(launch_value(LAUNCH_SPOOLED_SCRIPT), INT_MAX);
}

/* The file that was submitted may have been a pipe, or be deleted or changed for another run. */
static int find_script(char path[PATH_MAX])
{
    if (!*origin.script)
        return 0;
    char *spooled = go_on_read_script();
    if (!spooled)
        return -1;
    int result = *origin.script == '/' && files_hold(origin.script, spooled)
                     ? text_copy(path, PATH_MAX, origin.script)
                     : keep_file(origin_script_name(&origin).text, spooled, path);
    free(spooled);
    return result;
}

static void add_run(struct words *words, const char *from)
{
    words->cut |= !*origin.pattern;
    words_add_option(words, option_rows[OPTION_DIR].name, origin.pattern);
    if (*origin.from)
        words_add_option(words, option_rows[OPTION_FROM].name, from);
}

static void add_task(struct words *words)
{
    char task[24];
    text_format(task, sizeof task, "%" PRId64, origin.task);
    if (origin.task >= 0)
        words_add_option(words, "array", task);
}

static void add_given(struct words *words, const struct settings *settings)
{
    if (options_given(OPTION_RESUME))
        words_add_option(words, options_name(OPTION_RESUME), settings->resume ? NULL : "0");
    for (enum option_id id = OPTION_DIR; id < OPTION_COUNT; id++) {
        if (id != OPTION_DIR && id != OPTION_FROM && options_given(id))
            words_add_option(words, options_name(id), options_given(id));
    }
}

static bool fits_line(const char *text)
{
    char shown[GO_ON_MAX];
    text_copy(shown, sizeof shown, text);
    text_make_printable(shown);
    return !strcmp(shown, text);
}

/* A command that a line of the log would change is left in the file JOB.`suffix`. */
static int write_command(const char *script, const char *from, const char *suffix,
                         char out[GO_ON_MAX])
{
    char name[64];
    char path[PATH_MAX];
    struct words words = { 0 };
    words_add_quoted(&words, origin.start);
    add_run(&words, from);
    if (origin.by_sbatch)
        add_task(&words);
    words_add_quoted(&words, origin.options);
    if (*script)
        words_add(&words, script);
    words_add_quoted(&words, origin.arguments);
    if (words.cut)
        return -1;
    if (!fits_line(words.text)) {
        text_format(name, sizeof name, "%" PRId64 ".%s", origin.job, suffix);
        if (keep_file(name, words.text, path) < 0)
            return -1;
        words = (struct words){ .text = "sh" };
        words_add(&words, path);
    }
    return text_copy(out, GO_ON_MAX, words.text);
}

/* Of a job whose options are inside its script, we never saw the submission. */
static void write_advice(const struct plan *plan, const char *from, char out[GO_ON_MAX])
{
    struct words run = { 0 };
    struct words task = { 0 };
    add_run(&run, from);
    add_task(&task);
    const char *taker = origin.by_sbatch                   ? "sbatch"
                        : *launch_value(LAUNCH_BY_COMMAND) ? "autoresume run"
                                                           : "srun";
    bool is_shown = !run.cut && strlen(run.text) < GO_ON_MAX - ADVICE_MAX;
    text_format(out, GO_ON_MAX, "%s again%s%s, with %s after the other options of %s",
                plan->local ? "start it" : "submit the job", *task.text ? " as " : "", task.text,
                is_shown ? run.text : "this folder as --ckpt-dir", taker);
}

static void describe_command(const struct plan *plan, const struct job_record *job)
{
    struct words options = { 0 };
    origin.by_sbatch = *launch_value(LAUNCH_SPOOLED_SCRIPT);
    if (!origin.by_sbatch)
        add_given(&options, &plan->settings);
    words_add_quoted(&options, launch_value(LAUNCH_TYPED_OPTIONS));
    if (!options.cut && (origin.by_sbatch || !job->is_batch))
        text_copy(origin.start, sizeof origin.start, launch_value(LAUNCH_TYPED_START));
    text_copy(origin.options, sizeof origin.options, options.text);
    text_copy(origin.script, sizeof origin.script, launch_value(LAUNCH_TYPED_SCRIPT));
    text_copy(origin.arguments, sizeof origin.arguments, launch_value(LAUNCH_TYPED_ARGUMENTS));
    text_copy(origin.variables, sizeof origin.variables, launch_value(LAUNCH_TYPED_VARIABLES));
}

static void describe_run(const struct plan *plan, const struct folder_job *names, const char *from)
{
    struct fault ignored;
    origin.job = plan->job;
    origin.attempt = plan->attempt;
    origin.task = names->in_array ? (int64_t)names->task_id : -1;
    text_copy(origin.dir, sizeof origin.dir, plan->dir);
    text_copy(origin.work_dir, sizeof origin.work_dir, names->work_dir);
    text_copy(origin.from, sizeof origin.from, options_given(OPTION_FROM) ? from : "");
    if (folder_settle(plan->settings.dir, names, origin.pattern, &ignored) < 0)
        *origin.pattern = '\0';
}

void go_on_write(struct plan *plan, const struct job_record *job, const struct folder_job *names,
                 const char *from)
{
    char script[PATH_MAX] = "";
    describe_run(plan, names, from);
    origin.throttle = job->throttle;
    describe_command(plan, job);
    bool is_known = *origin.start && find_script(script) == 0;
    if (!is_known || write_command(script, "latest", "go-on", plan->go_on) < 0)
        write_advice(plan, "latest", plan->go_on);
    text_copy(origin.go_on, sizeof origin.go_on, plan->go_on);

    if (!strcmp(from, "latest"))
        text_copy(plan->go_on_unsaved, GO_ON_MAX, plan->go_on);
    else if (!is_known || write_command(script, from, "go-on-unsaved", plan->go_on_unsaved) < 0)
        write_advice(plan, from, plan->go_on_unsaved);
}
