/* The new job gets this environment, as from any sbatch, since that of the first holds secrets and
 * is not stored. This finds where the two differ. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/resume/resume.h"
#include "launch/resuming.h"

#define NAMES_SHOWN 8

struct variable_name {
    char text[128];
};

struct differences {
    char text[NAMES_SHOWN * 160];
    size_t count;
};

static struct variable_name name_of(const char *variable)
{
    struct variable_name name;
    text_format(name.text, sizeof name.text, "%.*s", (int)strcspn(variable, "="), variable);
    return name;
}

static void note(struct differences *differences, const char *name, const char *how)
{
    if (differences->count < NAMES_SHOWN)
        text_append(differences->text, sizeof differences->text, "%s%s (%s)",
                    differences->count ? ", " : "", name, how);
    else if (differences->count == NAMES_SHOWN)
        text_append(differences->text, sizeof differences->text, " and more");
    differences->count++;
}

/* As $NAME or ${NAME. Search paths are left out: they differ from login to login. */
static bool is_used(const char *script, const char *name)
{
    size_t length = strlen(name);
    if (!length || text_ends_with(name, "PATH"))
        return false;
    for (const char *at = script; (at = strchr(at, '$'));) {
        at += 1 + (at[1] == '{');
        if (!strncmp(at, name, length) && !isalnum((unsigned char)at[length]) && at[length] != '_')
            return true;
    }
    return false;
}

static bool had(const struct split *variables, const char *name)
{
    for (char *const *variable = variables->words; *variable; variable++) {
        if (text_value_of(*variable, name))
            return true;
    }
    return false;
}

static void find_new(const struct resumption *resumption, struct differences *used)
{
    const struct split *variables = &resumption->variables;
    if (!variables->count || strcmp(variables->words[variables->count - 1], VARIABLES_ARE_ALL) != 0)
        return;
    for (char **variable = environ; *variable; variable++) {
        struct variable_name name = name_of(*variable);
        if (!variable_is_option(name.text) && !variable_is_incidental(name.text) &&
            is_used(resumption->script, name.text) && !had(variables, name.text))
            note(used, name.text, "was not set");
    }
}

int variables_compare(struct resumption *resumption)
{
    struct differences used = { 0 };
    struct differences others = { 0 };
    const char *label = resumption->run->where.label;
    for (char *const *variable = resumption->variables.words; *variable; variable++) {
        const char *mark = strchr(*variable, '=');
        struct variable_name name = name_of(*variable);
        const char *now = getenv(name.text);
        if (mark && !variable_is_option(name.text) &&
            (!now || strcmp(variable_mark(now).text, mark + 1) != 0))
            note(is_used(resumption->script, name.text) ? &used : &others, name.text,
                 now ? "had another value" : "was set");
    }
    find_new(resumption, &used);
    if (used.count && !resumption->wishes->force)
        return COMPLAIN(STATUS_REFUSED,
                        "the script uses variables that differ from when job %s was submitted: %s. "
                        "Their values are not stored; set them as they were, or give --force",
                        label, used.text);
    if (used.count || others.count)
        say("the new job gets this environment, which differs from job %s's in %s%s%s", label,
            used.text, used.count && others.count ? ", " : "", others.text);
    return STATUS_OK;
}

void variables_restore_options(const struct resumption *resumption)
{
    for (size_t i = 0; environ[i];) {
        const char *variable = environ[i];
        if (variable_is_option(variable))
            unsetenv(name_of(variable).text);
        i += environ[i] == variable;
    }
    for (char *const *variable = resumption->variables.words; *variable; variable++) {
        const char *equals = strchr(*variable, '=');
        if (equals && variable_is_option(*variable))
            setenv(name_of(*variable).text, equals + 1, 1);
    }
}
