/* Writes the command that continues the run once this job is over. Runs as the job's user. It is
 * only printed: the user's shell runs it, if they wish. */
#include "coordinator/files/go_on.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "launch/launch.h"
#include "launch/quote.h"
#include "store/base/folder.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/text.h"

#define PART_AGAIN "again"
#define ADVICE_MAX 128 /* of its own words */

struct sequel {
    const struct plan *plan;
    const struct folder_job *names;
    bool by_sbatch; /* which had our options */
    char script[PATH_MAX];
};

/* Only the user may read it: scripts and arguments have secrets in them. */
static int keep_file(const struct plan *plan, const char *name, const char *data, size_t size,
                     char path[PATH_MAX])
{
    struct folder folder;
    struct fault ignored;
    char job[16];
    text_format(job, sizeof job, "%" PRIu32, plan->job);
    int part =
        folder_make(&folder, plan->dir, &ignored) < 0 ? -1 : folder_make_part(&folder, PART_AGAIN);
    mkdirat(part, job, 0700);
    int dir = tree_open(part, job);
    int result = dir < 0 ? -1 : tree_write(dir, name, data, size, true);
    files_close(dir);
    files_close(part);
    folder_close(&folder);
    return result < 0 ? -1
                      : text_format(path, PATH_MAX, "%s/" NAME_OWN "/" PART_AGAIN "/%s/%s",
                                    plan->dir, job, name);
}

/* For the caller to free; NULL unless it is a plain file of at most `most` bytes. */
static char *read_file(const char *path, size_t most)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size > most)
        return NULL;
    char *text = malloc((size_t)status.st_size + 1);
    if (text && files_read_start(path, text, (size_t)status.st_size + 1) == status.st_size)
        return text;
    free(text);
    return NULL;
}

/* The file that was submitted may have been a pipe, or be deleted or changed for another run. */
static int find_script(struct sequel *sequel)
{
    const char *typed = launch_value(LAUNCH_TYPED_SCRIPT);
    if (!*typed)
        return 0;
    char *spooled = read_file(launch_value(LAUNCH_SPOOLED_SCRIPT), INT_MAX);
    if (!spooled)
        return -1;
    char *now = *typed == '/' ? read_file(typed, strlen(spooled)) : NULL;
    int result =
        now && !strcmp(now, spooled)
            ? text_copy(sequel->script, sizeof sequel->script, typed)
            : keep_file(sequel->plan, name_last(typed), spooled, strlen(spooled), sequel->script);
    free(now);
    free(spooled);
    return result;
}

static void add_run(struct words *words, const struct sequel *sequel, const char *from)
{
    char dir[VALUE_MAX];
    struct fault ignored;
    words->cut |= folder_settle(sequel->plan->settings.dir, sequel->names, dir, &ignored) < 0;
    words_add_option(words, option_rows[OPTION_DIR].name, dir);
    if (options_given(OPTION_FROM))
        words_add_option(words, option_rows[OPTION_FROM].name, from);
}

static void add_task(struct words *words, const struct folder_job *names)
{
    char task[16];
    text_format(task, sizeof task, "%" PRIu32, names->task_id);
    if (names->in_array)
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

/* A command that a line of the log would change is left in the file `name`. */
static int write_command(const struct sequel *sequel, const char *from, const char *name,
                         char out[GO_ON_MAX])
{
    char path[PATH_MAX];
    struct words words = { 0 };
    words_add_quoted(&words, launch_value(LAUNCH_TYPED_START));
    add_run(&words, sequel, from);
    if (sequel->by_sbatch)
        add_task(&words, sequel->names);
    else
        add_given(&words, &sequel->plan->settings);
    words_add_quoted(&words, launch_value(LAUNCH_TYPED_OPTIONS));
    if (*sequel->script)
        words_add(&words, sequel->script);
    words_add_quoted(&words, launch_value(LAUNCH_TYPED_ARGUMENTS));
    if (words.cut)
        return -1;
    if (!fits_line(words.text)) {
        if (keep_file(sequel->plan, name, words.text, strlen(words.text), path) < 0)
            return -1;
        words = (struct words){ .text = "sh" };
        words_add(&words, path);
    }
    return text_copy(out, GO_ON_MAX, words.text);
}

/* Of a job whose options are inside its script, we never saw the submission. */
static void write_advice(const struct sequel *sequel, const char *from, char out[GO_ON_MAX])
{
    struct words run = { 0 };
    struct words task = { 0 };
    add_run(&run, sequel, from);
    add_task(&task, sequel->names);
    const char *taker = sequel->by_sbatch                  ? "sbatch"
                        : *launch_value(LAUNCH_BY_COMMAND) ? "autoresume run"
                                                           : "srun";
    bool is_shown = !run.cut && strlen(run.text) < GO_ON_MAX - ADVICE_MAX;
    text_format(out, GO_ON_MAX, "%s again%s%s, with %s after the other options of %s",
                sequel->plan->local ? "start it" : "submit the job", *task.text ? " as " : "",
                task.text, is_shown ? run.text : "this folder as --ckpt-dir", taker);
}

void go_on_write(struct plan *plan, const struct job_record *job, const struct folder_job *names,
                 const char *from)
{
    struct sequel sequel = { .plan = plan,
                             .names = names,
                             .by_sbatch = *launch_value(LAUNCH_SPOOLED_SCRIPT) };
    bool saw_submission = *launch_value(LAUNCH_TYPED_START) && (sequel.by_sbatch || !job->is_batch);
    bool is_known = saw_submission && find_script(&sequel) == 0;
    if (!is_known || write_command(&sequel, "latest", "go-on", plan->go_on) < 0)
        write_advice(&sequel, "latest", plan->go_on);

    if (!strcmp(from, "latest"))
        text_copy(plan->go_on_unsaved, GO_ON_MAX, plan->go_on);
    else if (!is_known || write_command(&sequel, from, "go-on-unsaved", plan->go_on_unsaved) < 0)
        write_advice(&sequel, from, plan->go_on_unsaved);
}
