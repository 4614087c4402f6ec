/* `autoresume run` in a Slurm job that has no agent. Runs as the job's user. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/run/run.h"
#include "launch/launch.h"
#include "shims/shims.h"
#include "slurmtools/tool.h"
#include "util/files.h"
#include "util/proc.h"
#include "util/say.h"
#include "util/text.h"

/* Each task would have a coordinator of its own, and all would write to one folder. */
static bool is_one_of_many(void)
{
    const char *tasks = getenv("SLURM_STEP_NUM_TASKS");
    bool several = tasks && strcmp(tasks, "1") != 0;
    return !getenv("SLURM_PTY_PORT") && (place_task() == getpid() || several);
}

static int check_place(struct run *run, bool in_step)
{
#ifndef HAVE_SLURM
    say("this is inside a Slurm job, but autoresume was built --without-slurm, so it could not "
        "requeue it. Build it with Slurm's headers or, to run as on a laptop, unset SLURM_JOB_ID");
    return STATUS_USAGE;
#endif
    if (in_step && is_one_of_many()) {
        if (!strcmp(launch_value("SLURM_PROCID"), "0"))
            say("autoresume run goes before srun, and not after it. In the batch script, write: "
                "exec autoresume run [OPTION]... -- srun [OPTION]... COMMAND");
        return STATUS_USAGE;
    }
    if (run->time)
        say("--time is ignored in a job, where Slurm's limit counts");
    return lead_check(run, getenv("SLURM_JOB_NAME"), getenv("SLURM_RESTART_COUNT") != NULL);
}

/* Then it gives every task an agent, however srun is called. */
static bool has_plugin(void)
{
    struct fault ignored;
    const char *argv[] = { "srun", "--ckpt-dir=x", "--version", NULL };
    char *version = tool_run(argv, NULL, TOOL_PATIENCE, &ignored);
    bool known = version != NULL;
    free(version);
    return known;
}

static void add_log(struct launch *launch, const char *name, const char *part)
{
    char path[PATH_MAX];
    struct stat status;
    if (process_read_link(place_task(), part, path, sizeof path) > 0 && stat(path, &status) == 0 &&
        S_ISREG(status.st_mode))
        launch_add(launch, name, path);
}

static void describe_batch(struct launch *launch)
{
    const char *mode = launch_value("SLURM_OPEN_MODE");
    launch_add(launch, LAUNCH_APPENDS, *mode == 'a' ? "1" : NULL);
    launch_add(launch, LAUNCH_TRUNCATES, *mode == 't' ? "1" : NULL);
    add_log(launch, LAUNCH_OUTPUT, "fd/1");
    add_log(launch, LAUNCH_ERRORS, "fd/2");
    if (place_task() != getpid())
        launch_add_number(launch, LAUNCH_SCRIPT, place_task());
}

/* Where we are the script's interpreter, so that its `sbatch $0` can be told from other jobs. */
static void name_script(char **command)
{
    unsetenv(VAR_SCRIPT);
    for (; *command; command++) {
        if (text_ends_with(*command, "/slurm_script"))
            setenv(VAR_SCRIPT, *command, 1);
    }
}

static _Noreturn void execute_by_shims(const char *shims, char **command)
{
    char shim[PATH_MAX];
    shims_put_in_path(shims);
    if (!strcmp(basename(command[0]), "srun") && files_join(shim, shims, "srun") == 0)
        execv(shim, command);
    execute(command);
}

int run_in_job(struct run *run)
{
    bool in_step = place_is_step();
    bool in_batch = !in_step && place_task() > 0;
    int status = check_place(run, in_step);
    if (status != STATUS_OK)
        return status;
    char shims[PATH_MAX] = "";
    if (!has_plugin() && shims_find(shims) < 0)
        return STATUS_TROUBLE;

    /* Only as the batch step's own process can the agent shield the job, as the plugin's does. */
    struct launch launch;
    bool is_task = place_task() == getpid();
    lead_begin(&launch, run, in_batch && is_task ? ROLE_BATCH : ROLE_SRUN);
    launch_add(&launch, LAUNCH_JOB, getenv("SLURM_JOB_ID"));
    launch_add(&launch, LAUNCH_NODE, getenv("SLURMD_NODENAME"));
    launch_add(&launch, LAUNCH_SHIMS, shims);
    launch_add(&launch, LAUNCH_IN_STEP, in_step ? "1" : NULL);
    if (in_batch)
        describe_batch(&launch);
    lead_start(&launch, variables_set_own);

    if (is_task)
        launch_name_task(variables_set_own, NULL);
    setenv("SLURM_OPEN_MODE", "a", 1); /* for srun --output */
    unsetenv(VAR_SHIMMED);
    name_script(run->command);
    if (*shims)
        execute_by_shims(shims, run->command);
    execute(run->command);
}
