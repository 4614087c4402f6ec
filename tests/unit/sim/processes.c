/* A stand-in for the kernel's table of processes, as agents read it and signal them:
 *
 *     slurmstepd - [bare script] - lead agent - script - [stage] - launcher - tasks
 *                                                                or srun
 *     slurmstepd - agent - task
 *
 * An srun that has our options itself takes the script's place. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sim/world.h"

#define PIDS (PID_TASKS + TASKS_MAX)

static struct task *task_of(pid_t pid)
{
    return pid >= PID_TASKS ? &world.tasks[pid - PID_TASKS] : NULL;
}

static bool is_alive(pid_t pid)
{
    const struct script *script = &world.script;
    switch (pid) {
    case PID_SCRIPT:
        return script->state != SHELL_GONE;
    case PID_SBATCH:
        return socket_is_open(script->sbatch);
    case PID_STAGE:
        return socket_is_open(script->stage) || (script->stage_alone && script->command_runs);
    case PID_COMMAND:
        return script->command_runs && !scenario_has_bare_srun();
    default:
        return task_of(pid) ? task_of(pid)->state != TASK_GONE : pid >= PID_STEPD;
    }
}

/* An agent adopts what a shell leaves behind. */
static pid_t parent_of(pid_t pid)
{
    if (task_of(pid))
        return world.scenario.srun ? PID_AGENTS + 1 + task_of(pid)->rank : PID_COMMAND;
    if (pid == PID_COMMAND && is_alive(PID_STAGE))
        return PID_STAGE;
    if (pid >= PID_SCRIPT)
        return pid != PID_SCRIPT && is_alive(PID_SCRIPT) ? PID_SCRIPT : PID_AGENTS;
    if (pid == PID_AGENTS && world.plan.below_script)
        return PID_BARE_SCRIPT;
    return pid == PID_STEPD ? 1 : PID_STEPD;
}

/* Each run of the command has the same pids again. */
struct process_id process_id_of(pid_t pid)
{
    int born = pid >= PID_COMMAND ? world.truth.attempt.commands
               : pid == PID_STAGE ? world.script.line
                                  : 0;
    return (struct process_id){ .pid = pid, .born = (uint64_t)born };
}

bool host_is_alive(struct process_id id)
{
    return is_alive(id.pid) && process_id_of(id.pid).born == id.born;
}

msec_t host_wall_clock(void)
{
    return now;
}

uint64_t host_birth_clock(void)
{
    return (uint64_t)now;
}

int host_read_process(pid_t pid, struct process *process)
{
    struct signal_choice signal = world.plan.settings.signal;
    if (!is_alive(pid)) {
        errno = ESRCH;
        return -1;
    }
    *process = (struct process){ .id = process_id_of(pid), .parent_pid = parent_of(pid) };
    if (pid == PID_STEPD)
        text_copy(process->name, sizeof process->name, "slurmstepd");
    /* Shells, stages and launchers catch signals for ends of their own. */
    if (!task_of(pid))
        process->caught = SIGNAL_BIT(SIGTERM);
    bool traps = pid == PID_SCRIPT ? signal.script : pid == PID_COMMAND || pid == PID_STAGE;
    if (signal.number && (task_of(pid) ? task_handles(task_of(pid), signal.number) : traps))
        process->caught |= SIGNAL_BIT(signal.number);
    return 0;
}

struct tree host_read_tree(struct host *host)
{
    struct process *found[PIDS] = { 0 };
    struct tree tree = { .at = malloc((PIDS - PID_SCRIPT) * sizeof *tree.at) };
    REQUIRE(tree.at, "out of memory");
    for (pid_t pid = PID_SCRIPT; pid < PIDS; pid++) {
        struct process *process = &tree.at[tree.count];
        pid_t parent = parent_of(pid);
        if ((parent != host->agent.setup.pid && !found[parent]) ||
            host_read_process(pid, process) < 0)
            continue;
        process->parent = found[parent];
        found[pid] = process;
        tree.count++;
    }
    return tree;
}

pid_t host_parent(struct host *host)
{
    return parent_of(host->agent.setup.pid);
}

/* srun answers SIGTERM by killing its step, and a launcher passes it on. */
static void signal_command(int signal)
{
    if (signal == SIGKILL || (signal == SIGTERM && world.scenario.srun)) {
        agenda_inside(NULL, now, command_kill, NULL);
    } else if (signal == SIGTERM) {
        EACH_TASK(task)
        task_signal(task, signal);
    }
}

void host_signal(struct host *host, pid_t pid, int signal)
{
    TRACE("agent %d sends signal %d to process %d", (int)(host - world.hosts), signal, pid);
    if (!is_alive(pid))
        return;
    if (task_of(pid) && signal != SIGCONT) {
        if (signal == SIGTERM && host != LEAD)
            check_step_termed(host);
        task_signal(task_of(pid), signal);
    } else if (pid == PID_SCRIPT) {
        script_signal(signal);
    } else if (pid == PID_BARE_SCRIPT) {
        world.script.bare_script_termed |= signal == SIGTERM;
    } else if (pid == PID_STAGE || pid == PID_COMMAND) {
        if (pid == PID_STAGE)
            socket_hang_up(world.script.stage);
        signal_command(signal);
    }
}

size_t host_signal_all(struct host *host, int signal)
{
    struct tree tree = host_read_tree(host);
    EACH_PROCESS (process, tree)
        host_signal(host, process->id.pid, signal);
    free(tree.at);
    return tree.count;
}

/* As where the kernel refuses: every parent here is a shell, so the pause must do by itself. */
bool host_hold_exit(struct host *host, pid_t pid)
{
    (void)host, (void)pid;
    return false;
}

int host_held_status(struct host *host)
{
    (void)host;
    return 0;
}

void host_release_exits(struct host *host)
{
    (void)host;
}

void host_kill_leftovers(struct host *host)
{
    (void)host; /* they go with their agent */
}

int host_await_child(struct host *host)
{
    (void)host;
    return EXITED(128 + SIGTERM);
}

bool host_part_groups(struct host *host)
{
    return host == LEAD;
}

void host_leave_group(struct host *host)
{
    (void)host; /* no history signals a group */
}

bool host_is_shell(const struct process *process)
{
    pid_t pid = process->id.pid;
    return pid == PID_BARE_SCRIPT || (pid == PID_SCRIPT && !scenario_has_bare_srun());
}

bool host_is_srun(const struct process *process)
{
    return world.scenario.srun &&
           process->id.pid == (scenario_has_bare_srun() ? PID_SCRIPT : PID_COMMAND);
}

bool host_is_launcher(const struct process *process, const char *more)
{
    (void)more;
    return !task_of(process->id.pid) && !host_is_shell(process);
}

bool host_is_in_stage(const struct process *process, const char *stage)
{
    return process->id.pid >= PID_COMMAND && !strcmp(stage, script_stage_name());
}

bool host_keeps_signal(const struct process *process, int signal, const char *node)
{
    (void)process, (void)signal, (void)node;
    return false;
}

void host_add_recipes(const char *packed)
{
    (void)packed;
}

const char *host_find_recipe(const struct process *process, int *signal)
{
    (void)process;
    *signal = -1;
    return NULL;
}

void host_describe_recipe(const struct process *process, struct message *answer,
                          struct fields *room)
{
    (void)process, (void)answer, (void)room;
}

bool host_script_names(pid_t bash, int signal)
{
    (void)bash, (void)signal;
    return false;
}

bool host_reads_own_pipe(const struct process *process)
{
    (void)process;
    return false;
}

void host_name_program(pid_t pid, char name[PROGRAM_NAME_MAX])
{
    text_format(name, PROGRAM_NAME_MAX, "task%d", pid - PID_TASKS);
}

int64_t host_fingerprint(pid_t pid)
{
    bool is_foreign = world.scenario.program != PROGRAM_HANDSHAKE;
    return task_of(pid) && is_foreign && world.scenario.differs ? pid : 1;
}

int64_t host_sign(pid_t pid)
{
    bool dawdles = witness && now < task_of(pid)->slow_until;
    return task_of(pid)->state == TASK_HUNG || dawdles;
}

void host_list_readers(pid_t except, struct message *answer)
{
    (void)except, (void)answer;
}
