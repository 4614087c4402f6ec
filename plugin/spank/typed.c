/* What the user typed after sbatch, salloc or srun: its slips, and what a later job would repeat of
 * it. Runs as the user. */
#include "spank/typed.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/launch.h"
#include "spank/command.h"
#include "spank/environment.h"
#include "spank/plugin.h"
#include "spank/resumed.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

/* Of an option that takes a value, or else OPTION_COUNT. */
static enum option_id find_ours(const char *name)
{
    enum option_id id = OPTION_DIR;
    while (id < OPTION_COUNT && strcmp(name, option_rows[id].name) != 0)
        id++;
    return id;
}

static bool is_program(const char *path)
{
    struct stat status;
    char start[5];
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (!is_file || files_read_start(path, start, sizeof start) <= 0)
        return false;
    return text_starts_with(start, "#!") || !strcmp(start, "\177ELF");
}

/* A folder may well be called test, so that name counts only where a command would stand. */
static bool has_taken_command(const struct typed_option *option)
{
    char path[PATH_MAX];
    bool takes_programs = !strstr(program_invocation_short_name, "sbatch");
    bool is_last = !option->next || *option->next != '-';
    if (!takes_programs || !is_last || access(option->value, F_OK) == 0)
        return false;
    return files_search(getenv("PATH"), option->value, is_program, path);
}

static void check_option(void *context, const struct typed_option *option)
{
    (void)context;
    bool took_next_word = find_ours(option->name) != OPTION_COUNT && option->is_apart;
    if (!took_next_word || !(is_program(option->value) || has_taken_command(option)))
        return;
    say("--%s has no value, and would take the program %.80s for one; is a variable empty? If that "
        "is the value, write --%s=%.80s",
        option->name, option->value, option->name, option->value);
    exit(EXIT_FAILURE);
}

void typed_check(void)
{
    resumed_check();
    if (command_mentions("--ckpt-") || command_mentions("--auto-resume-"))
        command_each_option(check_option, NULL);
}

/* The first two say which run it is, and are given anew. The others belong to the first job. */
static bool is_spent(const char *name)
{
    return fnmatch("@(ckpt-dir|ckpt-from|array|dependency|begin|deadline|hold)", name,
                   FNM_EXTMATCH) == 0;
}

/* They are about sbatch itself, and the script that called it. */
static bool is_for_caller(const char *name)
{
    return fnmatch("@(parsable|quiet|wait)", name, FNM_EXTMATCH) == 0;
}

static void repeat_option(void *options, const struct typed_option *option)
{
    if (!strcmp(option->name, COMMAND_COMPONENT))
        words_add(options, COMMAND_COMPONENT);
    else if (!is_spent(option->name))
        words_add_option(options, option->name, option->value);
}

static void repeat_batch_option(void *options, const struct typed_option *option)
{
    if (!is_for_caller(option->name))
        repeat_option(options, option);
}

/* An srun may have ours from its salloc, so the coordinator adds those that are in force. */
static void repeat_slurms_option(void *options, const struct typed_option *option)
{
    bool is_flag = plugin_flag && !strcmp(option->name, plugin_flag);
    if (!is_flag && find_ours(option->name) == OPTION_COUNT)
        repeat_option(options, option);
}

/* The script's #SBATCH lines may have them too. */
static void end_waiting(struct words *options)
{
    char value[PATH_MAX] = "";
    command_get("dependency", value, sizeof value);
    if (command_has("dependency"))
        words_add_option(options, "dependency", strstr(value, "singleton") ? "singleton" : "");
    if (command_has("begin"))
        words_add_option(options, "begin", "now");
}

static void name_script(struct typed *typed, const char *name)
{
    char here[PATH_MAX];
    if (resumed_origin())
        text_copy(typed->script, sizeof typed->script, resumed_origin());
    else if (!name)
        text_copy(typed->script, sizeof typed->script, TYPED_FROM_INPUT);
    else if (*name == '/' || !getcwd(here, sizeof here) ||
             files_join(typed->script, here, name) < 0)
        text_copy(typed->script, sizeof typed->script, name);
}

static bool has_wrap(void)
{
    char unused[1];
    return command_get("wrap", unused, sizeof unused) != NULL;
}

const struct typed *typed_read(bool is_batch)
{
    static struct typed typed;
    if (*typed.start.text) /* by an earlier component of a heterogeneous job */
        return &typed;
    words_begin(&typed.start, is_batch ? "sbatch" : "srun");
    if (is_batch) {
        end_waiting(&typed.options);
        environment_describe(&typed.variables);
    }
    char *const *rest =
        command_each_option(is_batch ? repeat_batch_option : repeat_slurms_option, &typed.options);
    if (rest && is_batch && !has_wrap())
        name_script(&typed, *rest ? *rest++ : NULL);
    if (rest)
        words_add_all(&typed.arguments, rest);
    bool is_cut = typed.start.cut || typed.options.cut || typed.arguments.cut;
    if (!rest || is_cut)
        *typed.start.text = '\0';
    return &typed;
}
