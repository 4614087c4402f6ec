/* Puts sbatch's words together from an attempt's record, as the line "to go on" has them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/lookup/inventory.h"
#include "cli/resume/resume.h"
#include "launch/resuming.h"
#include "store/memory.h"
#include "util/files.h"

#define COMPONENT ":"

static int append_literally(char pattern[PATH_MAX], const char *path)
{
    int result = 0;
    for (; *path && result == 0; path++)
        result = text_append(pattern, PATH_MAX, "%s%c", *path == '%' ? "%" : "", *path);
    return result;
}

/* Absolute, since a further --chdir must not move it. */
static int name_folder(struct resumption *resumption)
{
    const struct origin *origin = &resumption->origin;
    const char *dir = resumption->run->where.dir;
    const char *pattern = origin->pattern;
    char *option = resumption->dir_option;
    text_copy(option, PATH_MAX, "--ckpt-dir=");
    if (!files_are_same(dir, origin->dir)) {
        say("the run was in %s, and goes on in %s; paths in its script and arguments stay as they "
            "were",
            origin->dir, dir);
        return append_literally(option, dir);
    }
    if (!*pattern)
        return append_literally(option, dir);
    bool is_absolute = *pattern == '/' || !strcmp(pattern, "~") || text_starts_with(pattern, "~/");
    if (!is_absolute && append_literally(option, origin->work_dir) < 0)
        return -1;
    return text_append(option, PATH_MAX, "%s%s", is_absolute ? "" : "/", pattern);
}

/* Those from before --ckpt-from do not count. Returns 1, 0 or -1. */
static int has_saved(const struct resumption *resumption, struct fault *fault)
{
    struct inventory inventory;
    struct selection selection;
    const char *dir = resumption->run->where.dir;
    int result = inventory_take(dir, resumption->origin.job, NULL, false, &inventory, fault);
    store_peek_selection(dir, &selection);
    if (result == 0)
        result = inventory.latest && inventory.latest->checkpoint.mtime_ns > selection.since;
    inventory_free(&inventory);
    return result;
}

/* Each task is an array of its own now, which Slurm's limit on tasks at once does not join to the
 * others. So each waits for one that is that many before it. Under singleton they take turns
 * anyway. */
static void keep_throttle(struct resumption *resumption)
{
    const struct submitted *before = resumption->submitted;
    size_t most = (size_t)resumption->origin.throttle;
    text_append(resumption->task_option, sizeof resumption->task_option, "%%%zu", most);
    if (before->count >= most && !strstr(resumption->origin.options, "--dependency=singleton"))
        text_format(resumption->turn_option, sizeof resumption->turn_option,
                    "--dependency=afterany:%" PRId64, before->at[before->count - most]);
}

int command_prepare(struct resumption *resumption)
{
    struct fault fault;
    const struct origin *origin = &resumption->origin;
    int saved = *origin->from == '/' ? has_saved(resumption, &fault) : 1;
    if (saved < 0)
        return COMPLAIN(STATUS_TROUBLE, "%s", fault.text);
    if (name_folder(resumption) < 0)
        return COMPLAIN(STATUS_TROUBLE, "the folder's path is too long; move it to a shorter one");
    if (*origin->from || resumption->wishes->current_script) /* which may have gained one */
        text_format(resumption->from_option, sizeof resumption->from_option, "--ckpt-from=%s",
                    saved ? "latest" : origin->from);
    if (origin->task >= 0)
        text_format(resumption->task_option, sizeof resumption->task_option, "--array=%" PRId64,
                    origin->task);
    if (origin->task >= 0 && origin->throttle > 0)
        keep_throttle(resumption);
    return STATUS_OK;
}

static bool asks_for_memory(const char *option)
{
    return text_starts_with(option, "--mem=") || text_starts_with(option, "--mem-per-");
}

/* A later option outranks an earlier one anyway, but Slurm adds up some, such as --mail-type, and
 * refuses two ways to ask for memory. */
static bool is_replaced(const char *option, char *const *further)
{
    size_t length = strcspn(option, "=");
    for (; *further; further++) {
        if (strcspn(*further, "=") == length && !strncmp(*further, option, length))
            return true;
        if (asks_for_memory(option) && asks_for_memory(*further))
            return true;
    }
    return false;
}

static void add(struct command_line *line, const char *word)
{
    if (*word)
        VECTOR_ADD(line->words, word);
}

static void add_all(struct command_line *line, char *const *words)
{
    for (; *words; words++)
        VECTOR_ADD(line->words, *words);
}

struct command_line command_build(const struct resumption *resumption, const char *script)
{
    char *const *further = resumption->wishes->further;
    struct command_line line = { 0 };
    add(&line, "sbatch");
    add(&line, resumption->task_option);
    add(&line, resumption->dir_option);
    if (!is_replaced(resumption->from_option, further))
        add(&line, resumption->from_option);
    for (char *const *option = resumption->options.words; *option; option++) {
        bool ends_component = !strcmp(*option, COMPONENT);
        if (ends_component)
            add_all(&line, further);
        if (ends_component || !is_replaced(*option, further))
            add(&line, *option);
    }
    add(&line, resumption->turn_option);
    add_all(&line, further);
    add(&line, script);
    add_all(&line, resumption->arguments.words);
    VECTOR_ADD(line.words, NULL);
    return line;
}

struct words command_show(const struct resumption *resumption, const char *script)
{
    struct words words = { .text = "cd" };
    struct command_line line = command_build(resumption, script);
    words_add(&words, resumption_dir(resumption));
    words_add_quoted(&words, "&&");
    for (char *const *variable = resumption->variables.words; *variable; variable++) {
        if (!variable_is_option(*variable))
            continue;
        words_add_quoted(&words, text_ends_with(words.text, " &&") ? "env" : "");
        words_add(&words, *variable);
    }
    words_add_all(&words, (char *const *)line.words.at);
    free(line.words.at);
    return words;
}
