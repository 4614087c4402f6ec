/* `autoresume run`: gives a command an agent and a coordinator, without the plugin. Runs as the
 * user. */
#include <stdlib.h>
#include <string.h>

#include "cli/base/command.h"
#include "cli/run/run.h"
#include "launch/launch.h"
#include "shims/shims.h"
#include "util/say.h"

int launch_find_program(const char *name, char path[PATH_MAX])
{
    return launch_find_from("/proc/self/exe", PROGRAMS_FROM_COMMAND, name, path);
}

static bool has_options(const struct run *run)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (run->given[id])
            return true;
    }
    return run->time != NULL;
}

static void say_ignored(const struct run *run)
{
    const char *task = getenv("SLURM_PROCID");
    if (has_options(run) && (!task || !strcmp(task, "0")))
        say("this command is watched over already, with the folder %s, so the options of "
            "autoresume run are ignored; for a folder of its own, use: autoresume stage NAME --",
            launch_value(VAR_CARRIER VAR_DIR)[0] ? getenv(VAR_CARRIER VAR_DIR)
                                                 : launch_value(VAR_DIR));
}

static int run_command(int argc, char **argv)
{
    static struct run run;
    if (run_read_options(&run, argc, argv) < 0)
        return STATUS_USAGE;
    if (place_has_agent() || (getenv(VAR_CONTACT) && place_is_step())) {
        say_ignored(&run);
        task_execute(run.command);
    }
    if (!run.given[OPTION_RESUME])
        run.given[OPTION_RESUME] = "1";
    if (!strcmp(run.given[OPTION_RESUME], "0") && !run.given[OPTION_DIR] && !run.time)
        execute(run.command);
    return *launch_value("SLURM_JOB_ID") ? run_in_job(&run) : run_locally(&run);
}

const struct command command_run = {
    "run",       "[OPTION]... -- COMMAND [ARGUMENT]...",
    run_command, "Checkpoint and resume a command without the plugin, in a job or on a laptop",
    run_details,
};
