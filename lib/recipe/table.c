/* Unpacks the table of recipes. */
#include "recipe/table.h"

#include <string.h>

#include "util/text.h"

const char *const recipe_keys[RECIPE_KEYS] = {
    [RECIPE_EXECUTABLE] = "executable",
    [RECIPE_PROGRAM] = "program",
    [RECIPE_ARGUMENTS] = "arguments",
    [RECIPE_CHECKPOINTS] = "checkpoints",
    [RECIPE_SIGNAL] = "signal",
    [RECIPE_SIGNAL_IF] = "signal-if",
    [RECIPE_SIGNAL_UNLESS] = "signal-unless",
    [RECIPE_TIMER] = "timer",
    [RECIPE_TIMER_LINE] = "timer-line",
    [RECIPE_END] = "end",
    [RECIPE_RESUME] = "resume",
    [RECIPE_WARN_IF] = "warn-if",
    [RECIPE_WARNING] = "warning",
    [RECIPE_LAUNCHERS] = "launchers",
    [RECIPE_KEEPS] = "keeps",
    [RECIPE_WHY] = "why",
};

static size_t index_of(const struct recipes *recipes, const char *name)
{
    size_t i = 0;
    while (i < recipes->count && strcmp(recipes->at[i].name, name) != 0)
        i++;
    return i;
}

const struct recipe *recipes_find(const struct recipes *recipes, const char *name)
{
    size_t i = index_of(recipes, name);
    return i < recipes->count ? &recipes->at[i] : NULL;
}

static void unpack(struct recipes *recipes, char *line)
{
    const char *name = strsep(&line, "\t");
    size_t i = index_of(recipes, name);
    if (!*name || i == RECIPES_MAX)
        return;
    struct recipe *recipe = &recipes->at[i];
    if (i == recipes->count) {
        recipes->count++;
        recipe->name = name;
        for (enum recipe_key key = 0; key < RECIPE_KEYS; key++)
            recipe->value[key] = "";
    }
    for (const char *setting; (setting = strsep(&line, "\t"));) {
        for (enum recipe_key key = 0; key < RECIPE_KEYS; key++) {
            const char *value = text_value_of(setting, recipe_keys[key]);
            if (value)
                recipe->value[key] = value;
        }
    }
}

void recipes_init(struct recipes *recipes, const char *added)
{
    recipes->count = 0;
    text_copy(recipes->added, sizeof recipes->added, added);
    text_format(recipes->text, sizeof recipes->text, "%s%s", recipes_shipped, added);
    for (char *rest = recipes->text; rest;)
        unpack(recipes, strsep(&rest, "\n"));
}

bool recipe_next_word(const char **list, char word[RECIPE_VALUE_MAX])
{
    *list += strspn(*list, " ");
    size_t length = strcspn(*list, " ");
    text_format(word, RECIPE_VALUE_MAX, "%.*s", (int)length, *list);
    *list += length;
    return length > 0;
}

bool recipe_lists(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = list; *(at += strspn(at, " ")); at += strcspn(at, " ")) {
        if (strcspn(at, " ") == length && !strncmp(at, word, length))
            return true;
    }
    return false;
}
