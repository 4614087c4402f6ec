/* Runs as the user, in sbatch. */
#include "spank/environment.h"

#include <fnmatch.h>
#include <unistd.h>

#include "launch/resuming.h"
#include "spank/command.h"

#define VARIABLE_NAME_MAX 128

/* Whether `list`, which is parted by commas, has that very item. */
static bool lists(const char *list, const char *item)
{
    for (size_t length; *list; list += length + (list[length] == ',')) {
        length = strcspn(list, ",");
        if (strlen(item) == length && !strncmp(list, item, length))
            return true;
    }
    return false;
}

static bool name_of(const char *variable, char name[VARIABLE_NAME_MAX])
{
    int length = (int)strcspn(variable, "=");
    return variable[length] &&
           text_format(name, VARIABLE_NAME_MAX, "%.*s", length, variable) == 0 &&
           fnmatch("+([A-Za-z0-9_])", name, FNM_EXTMATCH) == 0;
}

/* Returns false, having added nothing, if it may not fit. */
static bool add(struct words *words, const char *word)
{
    size_t length = strlen(words->text);
    words_add(words, word);
    bool fits = !words->cut;
    if (!fits)
        words->text[length] = '\0';
    words->cut = false;
    return fits;
}

void environment_describe(struct words *words)
{
    static char exported[WORDS_MAX];
    char name[VARIABLE_NAME_MAX];
    char word[VARIABLE_NAME_MAX + sizeof(struct mark) + 1];
    bool has_list = command_has("export") && command_get("export", exported, sizeof exported);
    bool exports_all = !has_list || lists(exported, "ALL") || lists(exported, "all");
    bool is_whole = exports_all;
    for (char **variable = environ; *variable; variable++) {
        if (variable_is_option(*variable))
            is_whole &= add(words, *variable);
    }
    for (char **variable = environ; *variable; variable++) {
        if (!name_of(*variable, name) || variable_is_option(name) || variable_is_incidental(name) ||
            !(exports_all || lists(exported, name)))
            continue;
        text_format(word, sizeof word, "%s=%s", name,
                    variable_mark(strchr(*variable, '=') + 1).text);
        is_whole &= add(words, word);
    }
    if (is_whole)
        add(words, VARIABLES_ARE_ALL);
}
