/* The arguments on our line of plugstack.conf. They are the admin's, so root may read them. */
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launch/launch.h"
#include "launch/report.h"
#include "spank/plugin.h"
#include "util/text.h"

const char *plugin_site_file = SITE_FILE;
const char *plugin_flag;

static int read_argument(const char *argument, struct fault *fault)
{
    if (text_starts_with(argument, "config=/")) {
        plugin_site_file = argument + strlen("config=");
        return 0;
    }
    if (!text_starts_with(argument, "option="))
        return fault_set(fault, EINVAL,
                         "is ignored; the arguments are config=/ABSOLUTE/PATH and option=NAME");
    const char *name = argument + strlen("option=");
    name += text_starts_with(name, "--") ? 2 : 0;
    /* The old name may be another plugin's, whose jobs we must leave alone. */
    plugin_flag = options_check_name(name, fault) < 0 ? NULL : name;
    return plugin_flag ? 0 : -1;
}

static void print(const char *key, const char *value)
{
    printf(REPORT_PREFIX "%s=%s\n", key, value);
}

static void report(void)
{
    char text[PATH_MAX];
    print(REPORT_RELEASE, PACKAGE_VERSION);
    text_format(text, sizeof text, "%d.%02d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
                SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER));
    print(REPORT_SLURM, text);
    print(REPORT_PATH, launch_own_file() ? launch_own_file() : "the plugin");
    char agent[PATH_MAX];
    launch_find_program(PROGRAM_AGENT, agent); /* failing that, where it should be */
    const char *programs = dirname(agent);
    print(REPORT_PROGRAMS, realpath(programs, text) ? text : programs);
    print(REPORT_SITE, plugin_site_file);
    print(REPORT_OPTION, plugin_flag ? plugin_flag : "");
}

void line_read(int count, char **arguments)
{
    bool asked = spank_context() == S_CTX_ALLOCATOR && getenv(REPORT_VARIABLE);
    plugin_flag = option_rows[OPTION_RESUME].name;
    for (int i = 0; i < count; i++) {
        struct fault fault;
        if (read_argument(arguments[i], &fault) == 0)
            continue;
        fault_set(&fault, EINVAL, "\"%.200s\" %s", arguments[i], fault.text);
        if (asked)
            print(REPORT_MISTAKE, fault.text);
        else if (spank_context() == S_CTX_SLURMD)
            slurm_error("autoresume: in plugstack.conf, %s", fault.text);
    }
    if (asked)
        report();
}
