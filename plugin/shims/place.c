/* Works out where in a job this process is. Variables alone do not tell, since they leak into the
 * jobs that a job submits. Runs as the user. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/launch.h"
#include "protocol/variables.h"
#include "shims/shims.h"
#include "util/proc.h"

/* False at the top, and at what Slurm has started. */
static bool step_up(struct process *process)
{
    return process->parent_pid > 0 && process_read(process->parent_pid, process) == 0 &&
           strcmp(process->name, "slurmstepd") != 0;
}

static bool is_agent(const struct process *process)
{
    return !strncmp(process->name, PROGRAM_AGENT, sizeof process->name - 1);
}

bool place_has_agent(void)
{
    struct process process = { .parent_pid = getppid() };
    while (*launch_value(VAR_SOCKET) && step_up(&process)) {
        if (is_agent(&process))
            return true;
    }
    return false;
}

pid_t place_task(void)
{
    pid_t task = launch_number("SLURM_TASK_PID", 0);
    struct process process = { .parent_pid = getpid() };
    while (task && step_up(&process)) {
        if (process.id.pid == task)
            return step_up(&process) && is_agent(&process) ? process.id.pid : task;
    }
    return 0;
}

bool place_is_step(void)
{
    struct process task;
    return getenv("SLURM_STEP_ID") &&
           (process_read(place_task(), &task) < 0 ||
            !process_has_string(task.parent_pid, "cmdline", "slurmstepd: *.batch*"));
}
