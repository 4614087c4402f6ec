/* What the recipes say of a command. */
#include "recipe/match.h"

#include <fnmatch.h>
#include <string.h>

#include "config/values.h"
#include "util/text.h"

static bool fits(const char *patterns, const char *text, int flags)
{
    char pattern[RECIPE_VALUE_MAX];
    while (recipe_next_word(&patterns, pattern)) {
        if (fnmatch(pattern, text, FNM_EXTMATCH | flags) == 0)
            return true;
    }
    return false;
}

bool recipe_fits(const char *patterns, const char *text)
{
    return fits(patterns, text, 0);
}

static const char *find_word(const struct recipe_command *command, const char *patterns)
{
    const char *end = command->words + command->length;
    for (const char *word = command->words; word < end; word += strlen(word) + 1) {
        if (recipe_fits(patterns, word))
            return word;
    }
    return NULL;
}

bool recipe_matches(const struct recipe *recipe, const struct recipe_command *command)
{
    const char *executable = recipe->value[RECIPE_EXECUTABLE];
    const char *program = recipe->value[RECIPE_PROGRAM];
    const char *arguments = recipe->value[RECIPE_ARGUMENTS];
    return (*executable || *program || *arguments) &&
           (!*executable || recipe_fits(executable, command->executable)) &&
           (!*program || recipe_fits(program, command->program)) &&
           (!*arguments || find_word(command, arguments));
}

const struct recipe *recipes_match(const struct recipes *recipes,
                                   const struct recipe_command *command)
{
    for (size_t i = recipes->count; i-- > 0;) {
        const struct recipe *recipe = &recipes->at[i];
        if (!*recipe->value[RECIPE_KEEPS] && recipe_matches(recipe, command))
            return recipe;
    }
    return NULL;
}

bool recipes_have_launcher(const struct recipes *recipes, const char *name)
{
    for (size_t i = 0; i < recipes->count; i++) {
        if (recipe_lists(recipes->at[i].value[RECIPE_LAUNCHERS], name))
            return true;
    }
    return false;
}

bool recipe_keeps(const struct recipe *runtime, int signal)
{
    return recipe_lists(runtime->value[RECIPE_KEEPS], signal_name(signal));
}

int recipe_signal(const struct recipe *recipe, const struct recipe_command *command)
{
    struct signal_choice choice;
    struct fault ignored; /* it names none */
    const char *needed = recipe->value[RECIPE_SIGNAL_IF];
    if ((*needed && !find_word(command, needed)) ||
        find_word(command, recipe->value[RECIPE_SIGNAL_UNLESS]) ||
        value_signal(recipe->value[RECIPE_SIGNAL], &choice, &ignored) < 0)
        return RECIPE_ANY_SIGNAL;
    return choice.number;
}

const char *recipe_timer(const struct recipe *recipe, const struct recipe_command *command)
{
    return find_word(command, recipe->value[RECIPE_TIMER]);
}

bool recipe_is_timer_line(const struct recipe *recipe, const char *line)
{
    return fits(recipe->value[RECIPE_TIMER_LINE], line, FNM_CASEFOLD);
}

const char *recipe_warning(const struct recipe *recipe, const struct recipe_command *command)
{
    const char *words = recipe->value[RECIPE_WARN_IF];
    return !*words || find_word(command, words) ? recipe->value[RECIPE_WARNING] : "";
}

/* From the last `OPTION VALUE` or `OPTION=VALUE`; or NULL. */
static const char *value_of(const struct recipe_command *command, const char *option)
{
    const char *end = command->words + command->length;
    const char *value = NULL;
    for (const char *word = command->words, *next; word < end; word = next) {
        next = word + strlen(word) + 1;
        if (!strcmp(word, option) && next < end)
            value = next;
        else if (text_value_of(word, option))
            value = text_value_of(word, option);
    }
    return value;
}

static bool fill_in(char *form, const struct recipe_command *command, char *out, size_t size)
{
    *out = '\0';
    while (form) {
        const char *plain = strsep(&form, "{");
        const char *value = form ? value_of(command, strsep(&form, "}")) : "";
        if (!value || text_append(out, size, "%s%s", plain, value) < 0)
            return false;
    }
    return true;
}

bool recipe_end(const struct recipe *recipe, const struct recipe_command *command, char *out,
                size_t size)
{
    char form[RECIPE_VALUE_MAX];
    for (const char *forms = recipe->value[RECIPE_END]; recipe_next_word(&forms, form);) {
        if (fill_in(form, command, out, size))
            return true;
    }
    return false;
}
