/* Puts the lead agent above the command. Runs as the user. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/run/run.h"
#include "launch/gpu_variables.h"
#include "launch/launch.h"
#include "launch/quote.h"
#include "util/text.h"

static void add_typed(struct launch *launch, const struct run *run)
{
    struct words start = { 0 };
    struct words rest = { 0 };
    words_begin(&start, program_invocation_name);
    words_add(&start, "run");
    if (run->time)
        words_add_option(&rest, "time", run->time);
    if (strcmp(run->site_file, SITE_FILE) != 0)
        words_add_option(&rest, "site-file", run->site_file);
    words_add(&rest, "--");
    words_add_all(&rest, run->command);
    launch_add(launch, LAUNCH_TYPED_START, start.cut || rest.cut ? NULL : start.text);
    launch_add(launch, LAUNCH_TYPED_ARGUMENTS, rest.text);
}

void lead_begin(struct launch *launch, const struct run *run, const char *role)
{
    launch_begin(launch, role, run->site_file, run->given);
    launch_add(launch, LAUNCH_BY_COMMAND, "1");
    launch_add(launch, LAUNCH_HOME, getenv("HOME"));
    launch_add(launch, LAUNCH_WORK_DIR, run->work_dir);
    launch_add(launch, LAUNCH_PINNED_DIR, run->pinned_dir);
    launch_add(launch, LAUNCH_ARRAY, getenv("SLURM_ARRAY_TASK_ID"));
    add_typed(launch, run);
    /* A user's own installation may need it to find its libraries, as we have just done. */
    launch_add(launch, "LD_LIBRARY_PATH", getenv("LD_LIBRARY_PATH"));
    for (size_t i = 0; i < COUNT_OF(gpu_variables); i++) {
        char name[64];
        text_format(name, sizeof name, GPU_VARIABLE_PREFIX "%s", gpu_variables[i]);
        launch_add(launch, name, getenv(gpu_variables[i]));
    }
}

int lead_check(struct run *run, const char *name, bool again)
{
    struct launch launch;
    lead_begin(&launch, run, ROLE_BATCH);
    launch_add(&launch, LAUNCH_NAME, name);
    launch_add(&launch, LAUNCH_LIMIT, getenv("SLURM_JOB_ID") ? NULL : run->time);
    launch_add(&launch, LAUNCH_IN_JOB, "1"); /* nothing is submitted, so sinfo is not asked */
    launch_add(&launch, LAUNCH_ATTEMPT, again ? "1" : NULL);
    int code = launch_preflight(&launch, run->pinned_dir, sizeof run->pinned_dir);
    launch_free(&launch);
    return code == EXIT_SUCCESS ? STATUS_OK : again ? EXIT_UNFINISHED : STATUS_USAGE;
}

void lead_start(struct launch *launch, variables_setter *set)
{
    int channel = launch_agent(launch);
    launch_free(launch);
    if (channel < 0 || launch_receive(channel, set, NULL) < 0)
        _exit(STATUS_TROUBLE);
}
