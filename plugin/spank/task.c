/* Puts an agent above a task. Runs as the job's user, in the process that is to become the task. */
#include <signal.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/wish.h"
#include "spank/limit.h"
#include "spank/plugin.h"
#include "spank/pyxis.h"
#include "util/files.h"
#include "util/text.h"

static void set_variable(void *spank, const char *name, const char *value)
{
    if (value)
        spank_setenv(spank, name, value, 1);
    else
        spank_unsetenv(spank, name);
}

/* The value lasts until the variable is changed. */
static const char *get_variable(void *spank, const char *name)
{
    char **variables = NULL;
    const char *value = NULL;
    spank_get_item(spank, S_JOB_ENV, &variables);
    while (variables && *variables && !value)
        value = text_value_of(*variables++, name);
    return value;
}

/* Under --export=NONE, older Slurms run no option callback in a batch step; the variables that
 * carry the options are always there. Returns whether the job wants us. */
static bool read_batch_options(spank_t spank)
{
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        const char *value = option_variables_value(id, get_variable, spank);
        plugin_given[id] = value ? strdup(value) : NULL;
    }
    return plugin_is_wanted();
}

/* Returns only in the child, and false if there is no agent. */
static bool supervise(spank_t spank, struct launch *launch)
{
    int channel = launch_agent(launch);
    launch_free(launch);
    if (channel < 0)
        pyxis_refuse_if_entered();
    if (channel >= 0 && launch_receive(channel, set_variable, spank) < 0)
        _exit(EXIT_FAILURE);
    launch_name_task(set_variable, spank);
    return channel >= 0;
}

/* Returns the path of its script. */
static const char *describe_batch(spank_t spank, struct launch *launch)
{
    uint32_t id = 0;
    spank_get_item(spank, S_JOB_ID, &id);
    int count = 0;
    char **arguments = NULL;
    spank_get_item(spank, S_JOB_ARGV, &count, &arguments);
    const char *script = count > 0 ? arguments[0] : NULL;
    launch_init(launch, ROLE_BATCH);
    launch_add(launch, LAUNCH_SPOOLED_SCRIPT, script);
    launch_add_number(launch, LAUNCH_JOB, id);
    launch_add(launch, LAUNCH_NODE, get_variable(spank, "SLURMD_NODENAME"));
    launch_add(launch, LAUNCH_ARRAY, get_variable(spank, "SLURM_ARRAY_TASK_ID"));
    launch_add(launch, LAUNCH_HOME, get_variable(spank, "HOME"));
    option_variables_add_facts(launch, get_variable, spank);
    launch_add_job_paths(launch, get_variable, spank);
    return script;
}

static void start_batch(spank_t spank)
{
    if (!read_batch_options(spank))
        return;

    struct launch launch;
    const char *script = describe_batch(spank, &launch);
    int wish = limit_hook_share();
    launch_add_number(&launch, LAUNCH_WISH, wish);
    /* Without its variables the script would start its run again from nothing. */
    if (!supervise(spank, &launch))
        _exit(EXIT_FAILURE);
    files_close(wish);
    pyxis_prepare_task(true, get_variable, set_variable, spank);

    /* Left in place, they would outrank the #SBATCH lines of a nested sbatch. */
    option_variables_forget(get_variable, set_variable, spank);
    set_variable(spank, "SLURM_OPEN_MODE", "a"); /* for srun --output */
    set_variable(spank, VAR_SCRIPT, script);
}

static void start_step(spank_t spank)
{
    if (!get_variable(spank, VAR_CONTACT))
        return;
    step_restore_variables(get_variable, set_variable, spank);
    variables_export(set_variable, spank, VAR_SOCKET, NULL); /* that of the agent above srun */
    pyxis_prepare_task(false, get_variable, set_variable, spank);

    char *value = NULL;
    bool off =
        spank_option_getopt(spank, &plugin_options[OPTION_RESUME], &value) == ESPANK_SUCCESS &&
        value && !strcmp(value, "0");
    option_variables_forget(get_variable, set_variable, spank);
    if (off) {
        /* Its programs must not save into the job's folder behind the coordinator's back. */
        step_leave_run(set_variable, spank);
        return;
    }

    struct launch launch;
    launch_init(&launch, ROLE_STEP);
    step_describe(&launch, get_variable, set_variable, spank);
    launch_add(&launch, LAUNCH_STEP_LIMIT, get_variable(spank, VAR_STEP_LIMIT));
    set_variable(spank, VAR_STEP_LIMIT, NULL);
    supervise(spank, &launch);
}

void task_start(spank_t spank)
{
    uint32_t step;
    if (spank_get_item(spank, S_JOB_STEPID, &step) != ESPANK_SUCCESS)
        return;
    if (step == SLURM_BATCH_SCRIPT)
        start_batch(spank);
    else if (step != SLURM_EXTERN_CONT && step != SLURM_INTERACTIVE_STEP)
        start_step(spank);
}

void task_judge_oom(spank_t spank)
{
    if (!read_batch_options(spank))
        return;
    struct launch launch;
    describe_batch(spank, &launch);
    launch_add(&launch, LAUNCH_AFTER_OOM, "1");
    launch_agent(&launch);
    raise(SIGKILL); /* the agent's child ends as the script did */
}
