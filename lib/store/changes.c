/* Compares what two attempts were started from. */
#include "store/changes.h"

#include <string.h>

#include "util/text.h"

/* In the order of the bits. */
static const struct {
    const char *word;
    const char *phrase;
} kinds[] = {
    { "script", "the script" },
    { "options", "the options" },
    { "command", "the command" },
    { "commit", "the commit" },
    { "uncommitted", "the uncommitted changes" },
};

unsigned changes_of_command(const struct origin *before, const struct origin *after)
{
    bool has_scripts = before->script_hash && after->script_hash;
    unsigned changes = has_scripts && before->script_hash != after->script_hash ? CHANGE_SCRIPT : 0;
    bool is_known = (*before->start || !before->by_sbatch) && (*after->start || !after->by_sbatch);
    if (is_known && strcmp(before->options, after->options) != 0)
        changes |= CHANGE_OPTIONS;
    if (is_known && strcmp(before->arguments, after->arguments) != 0)
        changes |= CHANGE_COMMAND;
    return changes;
}

unsigned changes_of_code(const struct code *before, const struct code *after)
{
    if (!*before->commit || !*after->commit)
        return 0;
    return (strcmp(before->commit, after->commit) != 0 ? CHANGE_COMMIT : 0) |
           (before->uncommitted != after->uncommitted ? CHANGE_UNCOMMITTED : 0);
}

struct changes_text changes_list(unsigned changes)
{
    struct changes_text out = { "" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (changes & 1U << i)
            text_append(out.text, sizeof out.text, "%s%s", *out.text ? "," : "", kinds[i].word);
    }
    return out;
}

unsigned changes_parse(const char *list)
{
    unsigned changes = 0;
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            if (strlen(kinds[i].word) == length && !strncmp(list, kinds[i].word, length))
                changes |= 1U << i;
        }
    }
    return changes;
}

struct changes_text changes_describe(unsigned changes)
{
    struct changes_text out = { "" };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        const char *joint = !*out.text ? "" : changes >> (i + 1) ? ", " : " and ";
        if (changes & 1U << i)
            text_append(out.text, sizeof out.text, "%s%s", joint, kinds[i].phrase);
    }
    return out;
}
