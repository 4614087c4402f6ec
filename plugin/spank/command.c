/* The command that the plugin is loaded in. Runs as the user.
 *
 * SPANK shows a plugin none of Slurm's own options, and only Slurm can tell how the command line,
 * the variables and the #SBATCH lines add up. So this uses the by-name calls that Slurm gives its
 * cli_filter plugins, on the command's option record, which stays opaque to us. They are looked up
 * at run time, and the callers cope without them. */
#include "spank/command.h"

#include <dlfcn.h>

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
