/* Another vendor's SPANK plugin, which the tests compile and load beside ours. It owns an option,
 * and hands its value to each task as OTHER_PLUGIN. With CONTAINER it is a stand-in for Pyxis, and
 * makes that folder, unless it is /, the task's root. */
#include <sched.h>
#include <slurm/slurm_version.h>
#include <slurm/spank.h>
#include <stddef.h>
#include <unistd.h>

#ifndef OPTION
#define OPTION "auto-resume"
#endif
#ifndef BUILT_FOR
#define BUILT_FOR SLURM_VERSION_NUMBER
#endif

#ifdef CONTAINER
const char plugin_name[] = "pyxis";
#else
const char plugin_name[] = "other";
#endif
const char plugin_type[] = "spank";
const unsigned int plugin_version = BUILT_FOR;
const unsigned int spank_plugin_version = 1;

static struct spank_option option = {
    .name = OPTION, .arginfo = "VALUE", .usage = "another plugin's option", .has_arg = 2
};

int slurm_spank_init(spank_t spank, int count, char **arguments)
{
    (void)count, (void)arguments;
    spank_option_register(spank, &option);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int count, char **arguments)
{
    char *value = NULL;
    (void)count, (void)arguments;
    if (spank_option_getopt(spank, &option, &value) == ESPANK_SUCCESS)
        spank_setenv(spank, "OTHER_PLUGIN", value ? value : "", 1);
#ifdef CONTAINER
    if (value && value[1] && (unshare(CLONE_NEWUSER) < 0 || chroot(value) < 0))
        _exit(1);
#endif
    return ESPANK_SUCCESS;
}
