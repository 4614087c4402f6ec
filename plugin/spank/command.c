/* The command that the plugin is loaded in. Runs as the user.
 *
 * SPANK shows a plugin none of Slurm's own options, and only Slurm can tell how the command line,
 * the variables and the #SBATCH lines add up. So this uses the by-name calls that Slurm gives its
 * cli_filter plugins, on the command's option record, which stays opaque to us. They are looked up
 * at run time, and the callers cope without them. */
#include "spank/command.h"

#include <dlfcn.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "process/invocation.h"
#include "util/text.h"

static struct {
    void *record;
    bool (*is_set)(void *record, const char *name);
    char *(*get)(void *record, const char *name);
    int (*set)(void *record, const char *name, const char *value, bool early);
    void (*release)(void *memory);
} slurm;

static bool find_calls(void)
{
    if (!slurm.record) {
        slurm.record = dlsym(RTLD_DEFAULT, "opt");
        slurm.is_set = dlsym(RTLD_DEFAULT, "slurm_option_isset");
        slurm.get = dlsym(RTLD_DEFAULT, "slurm_option_get");
        slurm.set = dlsym(RTLD_DEFAULT, "slurm_option_set");
        slurm.release = dlsym(RTLD_DEFAULT, "slurm_xfree_ptr");
    }
    return slurm.record && slurm.is_set && slurm.get && slurm.set && slurm.release;
}

bool command_has(const char *option)
{
    return find_calls() && slurm.is_set(slurm.record, option);
}

const char *command_get(const char *option, char *out, size_t size)
{
    char *value = find_calls() ? slurm.get(slurm.record, option) : NULL;
    if (!value)
        return NULL;
    text_copy(out, size, value);
    slurm.release(value);
    return out;
}

int command_set(const char *option, const char *value)
{
    return find_calls() && slurm.set(slurm.record, option, value, false) == 0 ? 0 : -1;
}

static const struct strings *typed_words(void)
{
    static struct invocation typed;
    if (!typed.arguments.at)
        invocation_read(&typed, getpid(), NULL);
    return &typed.arguments;
}

bool command_mentions(const char *start)
{
    const struct strings *words = typed_words();
    for (size_t i = 1; i < words->count; i++) {
        if (text_starts_with(words->at[i], start))
            return true;
    }
    return false;
}

static const char *long_name(const struct option *table, int key)
{
    while (table->name && table->val != key)
        table++;
    return table->name;
}

static char *const *visit_options(const char *letters, const struct option *table,
                                  command_visitor *visit, void *context)
{
    const struct strings *words = typed_words();
    for (optind = 0; words->count > 0;) {
        int key = getopt_long((int)words->count, words->at, letters, table, NULL);
        struct typed_option option = { .name = COMMAND_COMPONENT, .next = words->at[optind] };
        if (key != -1) {
            option.name = key == '?' ? NULL : long_name(table, key);
            option.value = optarg;
            option.is_apart = optarg == words->at[optind - 1];
        } else if (option.next && !strcmp(option.next, COMMAND_COMPONENT)) {
            optind++;
        } else {
            return words->at + optind;
        }
        if (!option.name)
            break;
        visit(context, &option);
    }
    return NULL;
}

char *const *command_each_option(command_visitor *visit, void *context)
{
    struct option *(*create)(void *record, char **letters) =
        dlsym(RTLD_DEFAULT, "slurm_option_table_create");
    void (*destroy)(struct option * table) = dlsym(RTLD_DEFAULT, "slurm_option_table_destroy");
    char *letters = NULL;
    struct option *table =
        find_calls() && create && destroy ? create(slurm.record, &letters) : NULL;
    if (!table)
        return NULL;
    int index = optind;
    int complains = opterr;
    opterr = 0;
    char *const *rest = visit_options(letters, table, visit, context);
    opterr = complains;
    optind = index;
    destroy(table);
    slurm.release(letters);
    return rest;
}
