/* Finds our programs for the plugin, and tells them of the site and the job. Runs as the user. */
#include <dlfcn.h>
#include <string.h>

#include "config/site.h"
#include "launch/gpu_variables.h"
#include "spank/plugin.h"
#include "util/text.h"

/* A longer variable could make the exec fail. */
#define PASSED_MAX 65536

void launch_init(struct launch *launch, const char *role)
{
    launch_begin(launch, role, plugin_site_file, plugin_given);
    launch_add(launch, OPTION_NAME_VARIABLE, plugin_flag);
}

void launch_add_search_path(struct launch *launch, const char *name, const char *value)
{
    launch_add(launch, name, value && strlen(value) <= PASSED_MAX ? value : NULL);
}

void launch_add_job_paths(struct launch *launch, variables_getter *get, void *context)
{
    for (size_t i = 0; i < COUNT_OF(gpu_variables); i++) {
        char name[64];
        text_format(name, sizeof name, GPU_VARIABLE_PREFIX "%s", gpu_variables[i]);
        launch_add_search_path(launch, name, get(context, gpu_variables[i]));
    }
}

const char *launch_own_file(void)
{
    Dl_info self;
    return dladdr(plugin_options, &self) ? self.dli_fname : NULL;
}

int launch_find_program(const char *name, char path[PATH_MAX])
{
    return launch_find_from(launch_own_file(), PROGRAMS_FROM_PLUGIN, name, path);
}
