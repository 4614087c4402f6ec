/* Keeps a script's later lines from running after its program was stopped unfinished. The shells
 * above the program are paused first, so they never see it exit; then they get SIGTERM, and their
 * traps run as at a time limit. Runs as the job's user. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/programs.h"
#include "util/text.h"

#define TICK (SECOND / 20)
#define LAUNCHER_PATIENCE (15 * SECOND)
#define SRUN_PATIENCE (5 * SECOND)
#define COMMAND_PATIENCE SECOND
#define PASSES_MAX 8

static bool is_client(const struct agent *agent, pid_t pid, enum client_kind kind)
{
    const struct client *client = agent->clients;
    while (client && (client->id.pid != pid || client->kind != kind))
        client = client->next;
    return client != NULL;
}

/* An `autoresume stage` stays until the stop is over, so it is not waited for. */
static void note_program(struct agent *agent, const struct process *program)
{
    set_add(&agent->stop.programs, program->id);
    for (const struct process *above = program->parent; above; above = above->parent) {
        if (names_is_shell(above) || is_client(agent, above->id.pid, CLIENT_STAGE))
            break;
        set_add(&agent->stop.launchers, above->id);
    }
}

static bool pause_shell(struct agent *agent, const struct process *process)
{
    if (!names_is_shell(process) || !set_add(&agent->stop.shells, process->id))
        return false;
    kill(process->id.pid, SIGSTOP);
    return true;
}

/* Leaves a mark on the processes above the programs, and on no others. */
static void mark_above_programs(struct agent *agent, struct tree *tree, int signal)
{
    if (signal)
        routing_mark(agent, tree, signal);
    for (size_t i = 0; i < tree->count; i++) {
        struct process *process = &tree->at[i];
        bool program = process->marked || is_client(agent, process->id.pid, CLIENT_RANK);
        if (program)
            note_program(agent, process);
        process->marked = process->id.pid == agent->child;
        if (!program && !names_is_srun(process) && !is_client(agent, process->id.pid, CLIENT_STAGE))
            continue;
        for (struct process *above = process->parent; above; above = above->parent)
            above->marked = true;
    }
}

/* An srun with our options has no agent above it in the batch step, so its own minds the shells. */
static void pause_ancestors(struct agent *agent)
{
    struct process above[32];
    size_t count = 0;
    bool at_top = false;
    for (pid_t pid = getppid(); !at_top && count < 32 && process_read(pid, &above[count]) == 0;) {
        at_top = pid == agent->script || !strcmp(above[count].name, "slurmstepd");
        pid = above[count++].parent_pid;
    }
    while (at_top && count > 0)
        pause_shell(agent, &above[--count]);
}

void shells_pause(struct agent *agent, int signal)
{
    if (agent->stop.state == PAUSE_ENDED)
        return;
    agent->disturbed_at = process_clock();
    struct tree tree;
    life_read_tree(agent, &tree);
    mark_above_programs(agent, &tree, signal);
    /* Parents first: a shell with job control would take a stopped child for one that has ended. */
    for (size_t i = 0; i < tree.count; i++) {
        if (tree.at[i].marked)
            pause_shell(agent, &tree.at[i]);
    }
    tree_free(&tree);
    for (const struct client *client = agent->clients; client; client = client->next) {
        if (client->kind == CLIENT_RANK && client->fd >= 0)
            set_add(&agent->stop.programs, client->id);
    }
}

void shells_end_ancestors(struct agent *agent)
{
    pause_ancestors(agent);
    agent->script = 0; /* its trap is to run once */
    set_signal(&agent->stop.shells, SIGTERM);
    set_signal(&agent->stop.shells, SIGCONT);
}

void shells_drain(struct agent *agent, uint32_t round)
{
    if (agent->stop.state == PAUSE_ENDED) {
        uplink_send(agent, (struct message){ .type = MSG_DONE, .id = round });
        return;
    }
    agent->stop.state = PAUSE_DRAINING;
    agent->stop.round = round;
    agent->stop.launchers_until = 0;
    agent->stop.tick = 0;
}

static void forget(struct stop *stop)
{
    set_clear(&stop->shells);
    set_clear(&stop->programs);
    set_clear(&stop->launchers);
    *stop = (struct stop){ .tick = NEVER };
}

void shells_release(struct agent *agent)
{
    if (agent->stop.state == PAUSE_ENDED)
        return;
    agent->stop.state = PAUSE_NONE;
    agent->stop.tick = NEVER;
    if (agent->holds_term) /* they stay paused until that is decided too */
        return;
    set_signal(&agent->stop.shells, SIGCONT);
    forget(&agent->stop);
}

/* A shell may start another while we look, so look until there is no new one. */
static void pause_all(struct agent *agent)
{
    bool found = true;
    for (int pass = 0; found && pass < PASSES_MAX; pass++) {
        struct tree tree;
        life_read_tree(agent, &tree);
        found = false;
        for (size_t i = 0; i < tree.count; i++)
            found |= pause_shell(agent, &tree.at[i]);
        tree_free(&tree);
    }
}

static bool reads_own_pipe(const struct process *process)
{
    char path[64];
    struct stat own;
    struct stat shells;
    text_format(path, sizeof path, "/proc/%d/fd/0", process->id.pid);
    if (stat(path, &own) < 0 || !S_ISFIFO(own.st_mode))
        return false;
    text_format(path, sizeof path, "/proc/%d/fd/0", process->parent_pid);
    return stat(path, &shells) < 0 || shells.st_ino != own.st_ino;
}

/* A shell has those in the background ignore SIGQUIT. A trap may need them, and any tee. */
static struct process_set find_commands(const struct agent *agent)
{
    struct process_set commands = { 0 };
    struct tree tree;
    life_read_tree(agent, &tree);
    for (const struct process *process = tree.at; process < tree.at + tree.count; process++) {
        if (process->parent && names_is_shell(process->parent) && !names_is_shell(process) &&
            !names_is_srun(process) && !(process->ignored >> (SIGQUIT - 1) & 1) &&
            !reads_own_pipe(process))
            set_add(&commands, process->id);
    }
    tree_free(&tree);
    return commands;
}

/* A shell puts its TERM trap off until its command ends. One that had no trap has gone by now. */
static void terminate_commands(struct stop *stop)
{
    for (size_t i = 0; i < stop->commands.count; i++) {
        struct process_id id = stop->commands.at[i];
        struct process command;
        if (process_is_alive(id) && process_read(id.pid, &command) == 0 &&
            command.parent_pid != getpid())
            kill(id.pid, SIGTERM);
    }
    set_clear(&stop->commands);
    stop->tick = NEVER;
}

static void terminate(struct agent *agent)
{
    struct process child;
    pause_all(agent);
    struct process_set commands = find_commands(agent);
    /* srun answers SIGTERM by killing its step, whose own agents are ending it. */
    if (!agent->child_ended && process_read(agent->child, &child) == 0 && !names_is_srun(&child))
        set_add(&agent->stop.shells, child.id);
    set_signal(&agent->stop.shells, SIGTERM);
    set_signal(&agent->stop.shells, SIGCONT);
    forget(&agent->stop);
    agent->stop.state = PAUSE_ENDED;
    agent->stop.commands = commands;
    if (commands.count > 0)
        agent->stop.tick = clock_now() + COMMAND_PATIENCE;
}

void shells_end(struct agent *agent)
{
    struct stop *stop = &agent->stop;
    if (stop->state == PAUSE_ENDED)
        return;
    pause_all(agent);
    agent->holds_term = false;
    stop->state = PAUSE_ENDED;

    /* An srun is given a moment to pass on its step's last output. */
    struct tree tree;
    life_read_tree(agent, &tree);
    set_clear(&stop->launchers);
    for (size_t i = 0; i < tree.count; i++) {
        if (names_is_srun(&tree.at[i]))
            set_add(&stop->launchers, tree.at[i].id);
    }
    tree_free(&tree);
    stop->launchers_until = clock_now() + SRUN_PATIENCE;
    stop->tick = 0;
}

static bool launchers_are_done(const struct stop *stop)
{
    return clock_now() >= stop->launchers_until || !set_any_alive(&stop->launchers);
}

static void check_drain(struct agent *agent)
{
    struct stop *stop = &agent->stop;
    /* Programs that Ctrl-C has ended must not pass for ones that have saved and stopped. */
    if (set_any_alive(&stop->programs) || warden_awaits_cancel(agent))
        return;
    if (!stop->launchers_until)
        stop->launchers_until = clock_now() + LAUNCHER_PATIENCE;
    if (!launchers_are_done(stop))
        return;
    stop->tick = NEVER;
    uplink_send(agent, (struct message){ .type = MSG_DONE, .id = stop->round });
    /* With programs only in its steps, a script is ended once their sruns have gone. */
    if (agent->uplink.state == UPLINK_GONE)
        shells_end(agent);
}

void shells_tick(struct agent *agent)
{
    struct stop *stop = &agent->stop;
    if (clock_now() < stop->tick)
        return;
    stop->tick = clock_now() + TICK;
    if (stop->state == PAUSE_DRAINING)
        check_drain(agent);
    else if (stop->commands.count > 0)
        terminate_commands(stop);
    else if (launchers_are_done(stop))
        terminate(agent);
}
