/* Pauses the shells, waits for the programs, and then releases the shells or ends them. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/agent.h"
#include "util/text.h"

#define TICK (SECOND / 20)
#define LAUNCHER_PATIENCE (15 * SECOND)
#define SRUN_PATIENCE (5 * SECOND)
#define DRIVER_PATIENCE (5 * SECOND)
#define COMMAND_PATIENCE SECOND
#define PASSES_MAX 8
#define ANCESTORS_MAX 32

/* A launcher only passes its program's end on. An `autoresume stage` stays until the stop is over.
 */
static bool passes_end_on(const struct agent *agent, const struct process *process)
{
    return host_is_launcher(process, agent->handlers.launchers) &&
           !agent_has_client(agent, process->id.pid, CLIENT_STAGE);
}

static bool is_driver(const struct agent *agent, const struct process *parent)
{
    return !host_is_shell(parent) && !host_is_launcher(parent, agent->handlers.launchers);
}

/* Such a one may wait for its own children before it ends. */
static bool is_below_program(const struct agent *agent, const struct process *process)
{
    while ((process = process->parent) && !set_has(&agent->pause.programs, process->id))
        continue;
    return process != NULL;
}

static void tell_unheld(struct agent *agent, const struct process *driver)
{
    char name[PROGRAM_NAME_MAX];
    char line[512];
    host_name_program(driver->id.pid, name);
    text_format(line, sizeof line,
                "WARNING: %s (pid %d on %s) may take its program to have finished, since the "
                "kernel does not let us hold that one's exit. Have a shell start the program",
                name, driver->id.pid, agent->setup.node);
    if (!agent->pause.said_unheld)
        host_say(line);
    agent->pause.said_unheld = true;
}

/* Holds the last exit that would be passed on from the program's. Our own child's needs no help. */
static void hold_exit(struct agent *agent, const struct process *process, bool awaited)
{
    for (; process->parent && passes_end_on(agent, process->parent); process = process->parent) {
        if (awaited)
            set_add(&agent->pause.launchers, process->parent->id);
    }
    const struct process *parent = process->parent;
    if (!parent || is_below_program(agent, process) ||
        agent_has_client(agent, parent->id.pid, CLIENT_STAGE))
        return;
    set_add(&agent->pause.held, process->id);
    bool failed = !host_hold_exit(agent->host, process->id.pid) && host_is_alive(process->id);
    if (failed && is_driver(agent, parent))
        tell_unheld(agent, parent);
}

static bool pause_shell(struct agent *agent, const struct process *process)
{
    if (!host_is_shell(process) || !set_add(&agent->pause.shells, process->id))
        return false;
    host_signal(agent->host, process->id.pid, SIGSTOP);
    return true;
}

static bool hosts_programs(const struct agent *agent, const struct process *process)
{
    return host_is_srun(process) || agent_has_client(agent, process->id.pid, CLIENT_STAGE);
}

/* Leaves a mark on the processes above the programs, and on no others. */
static void mark_above_programs(struct agent *agent, struct tree *tree, int signal)
{
    handlers_mark(agent, tree, signal);
    EACH_PROCESS (process, *tree) {
        bool program = process->marked || agent_has_client(agent, process->id.pid, CLIENT_RANK);
        if (program)
            set_add(&agent->pause.programs, process->id);
        process->marked = process->id.pid == agent->setup.child;
        if (!program && !hosts_programs(agent, process))
            continue;
        hold_exit(agent, process, program);
        for (struct process *above = process->parent; above; above = above->parent)
            above->marked = true;
    }
}

void pause_note_disturbance(struct agent *agent)
{
    agent->pause.disturbed_at = host_birth_clock();
}

void pause_shells(struct agent *agent, int signal)
{
    if (agent->pause.state == PAUSE_ENDED)
        return;
    pause_note_disturbance(agent);
    struct tree tree = host_read_tree(agent->host);
    mark_above_programs(agent, &tree, signal);
    /* Parents first: a shell with job control would take a stopped child for one that has ended. */
    EACH_PROCESS (process, tree) {
        if (process->marked)
            pause_shell(agent, process);
    }
    free(tree.at);
    EACH_CLIENT (client, agent) {
        if (client_is_live_rank(client))
            set_add(&agent->pause.programs, client->id);
    }
}

void pause_again(const struct agent *agent)
{
    set_signal(&agent->pause.shells, agent->host, SIGSTOP);
}

/* Anybody may have sent them SIGCONT. One that has had Slurm's SIGTERM may be in its trap. */
void pause_keep(const struct agent *agent)
{
    if (agent->pause.state != PAUSE_ENDED && agent->term.state != TERM_HIT)
        pause_again(agent);
}

void pause_for_stop(struct agent *agent, int64_t reason, int signal)
{
    pause_shells(agent, signal);
    if (agent->pause.state == PAUSE_NONE)
        agent->pause.state = PAUSE_PAUSED;
    agent->pause.reason = reason;
}

void pause_expect_ends(struct agent *agent)
{
    if (agent->pause.state != PAUSE_ENDED)
        agent->pause.state = PAUSE_DRAINING;
}

void pause_await_script(struct agent *agent, struct process_id script)
{
    set_add(&agent->pause.programs, script);
    pause_note_disturbance(agent);
}

void pause_drain(struct agent *agent, uint32_t round)
{
    struct pausing *pause = &agent->pause;
    if (pause->state == PAUSE_ENDED) {
        uplink_send(agent, (struct message){ .type = MSG_DONE, .id = round });
        return;
    }
    pause->state = PAUSE_DRAINING;
    pause->round = round;
    pause->launchers_until = pause->tick = 0;
}

static void continue_and_forget(struct agent *agent)
{
    struct pausing *pause = &agent->pause;
    host_release_exits(agent->host);
    set_signal(&pause->shells, agent->host, SIGCONT);
    set_clear(&pause->shells);
    set_clear(&pause->held);
    set_clear(&pause->drivers);
    set_clear(&pause->programs);
    set_clear(&pause->launchers);
    pause->reason = pause->launchers_until = pause->round = 0;
}

void pause_release(struct agent *agent)
{
    if (agent->pause.state == PAUSE_ENDED)
        return;
    agent->pause.state = PAUSE_NONE;
    agent->pause.tick = NEVER;
    if (agent->term.state == TERM_NONE) /* or they stay paused until that is decided too */
        continue_and_forget(agent);
}

/* A shell may start another while we look, so look until there is no new one. */
static void pause_all(struct agent *agent)
{
    bool found = true;
    for (int pass = 0; found && pass < PASSES_MAX; pass++) {
        struct tree tree = host_read_tree(agent->host);
        found = false;
        EACH_PROCESS (process, tree)
            found |= pause_shell(agent, process);
        free(tree.at);
    }
}

void pause_end(struct agent *agent, msec_t now)
{
    struct pausing *pause = &agent->pause;
    if (pause->state == PAUSE_ENDED)
        return;
    pause_all(agent);
    pause->state = PAUSE_ENDED;

    /* An srun is given a moment to pass on its step's last output. */
    struct tree tree = host_read_tree(agent->host);
    set_clear(&pause->launchers);
    EACH_PROCESS (process, tree) {
        if (host_is_srun(process))
            set_add(&pause->launchers, process->id);
    }
    free(tree.at);
    pause->launchers_until = now + SRUN_PATIENCE;
    pause->tick = 0;
}

/* An srun with our options has no agent above it in the batch step, so its own minds the shells. */
void pause_end_ancestors(struct agent *agent)
{
    struct process above[ANCESTORS_MAX];
    size_t count = 0;
    bool at_top = false;
    pid_t pid = host_parent(agent->host);
    while (!at_top && count < ANCESTORS_MAX && host_read_process(pid, &above[count]) == 0) {
        at_top = pid == agent->setup.script || !strcmp(above[count].name, "slurmstepd");
        pid = above[count++].parent_pid;
    }
    while (at_top && count > 0)
        pause_shell(agent, &above[--count]);
    agent->pause.ended_ancestors = true;
    set_signal(&agent->pause.shells, agent->host, SIGTERM);
    set_signal(&agent->pause.shells, agent->host, SIGCONT);
}

static bool is_shells_command(const struct process *process)
{
    return process->parent && host_is_shell(process->parent) && !host_is_shell(process);
}

/* A shell has those in the background ignore SIGQUIT. A trap may need them, and any tee. */
static bool is_in_foreground(const struct process *process)
{
    return !(process->ignored & SIGNAL_BIT(SIGQUIT)) && !host_reads_own_pipe(process);
}

/* They must have gone before what they wait for does. Returns whether they have. */
static bool await_drivers(struct agent *agent, msec_t now)
{
    struct pausing *pause = &agent->pause;
    if (!pause->drivers_until) {
        struct tree tree = host_read_tree(agent->host);
        EACH_PROCESS (process, tree) {
            bool is_awaited = set_has(&pause->held, process->id) || host_is_shell(process);
            for (struct process *at = process->parent; is_awaited && at; at = at->parent) {
                if (is_driver(agent, at) && !set_has(&pause->programs, at->id))
                    set_add(&pause->drivers, at->id);
            }
        }
        free(tree.at);
        /* Each is paused until its parent has had the signal too. */
        set_signal(&pause->drivers, agent->host, SIGSTOP);
        set_signal(&pause->drivers, agent->host, SIGTERM);
        set_signal(&pause->drivers, agent->host, SIGCONT);
        pause->drivers_until = now + DRIVER_PATIENCE;
    }
    if (now < pause->drivers_until)
        return !set_any_alive(&pause->drivers);
    set_signal(&pause->drivers, agent->host, SIGKILL);
    return true;
}

/* An interactive shell ignores SIGTERM, and would go on to its next line. */
static void hang_up_on(struct agent *agent, const struct process *shell)
{
    if (shell->ignored & SIGNAL_BIT(SIGTERM))
        host_signal(agent->host, shell->id.pid,
                    shell->ignored & SIGNAL_BIT(SIGHUP) ? SIGKILL : SIGHUP);
}

/* srun answers SIGTERM by killing its step, whose own agents are ending it. */
static void terminate_shells(struct agent *agent, msec_t now)
{
    struct pausing *pause = &agent->pause;
    struct process child;
    pause_all(agent);
    struct tree tree = host_read_tree(agent->host);
    EACH_PROCESS (process, tree) {
        if (is_shells_command(process) && !host_is_srun(process) && is_in_foreground(process))
            set_add(&pause->commands, process->id);
        if (set_has(&pause->shells, process->id))
            hang_up_on(agent, process);
    }
    free(tree.at);
    bool child_runs = !agent->child.ended && host_read_process(agent->setup.child, &child) == 0;
    if (child_runs && !host_is_srun(&child))
        set_add(&pause->shells, child.id);
    set_signal(&pause->shells, agent->host, SIGTERM);
    continue_and_forget(agent);
    pause->tick = pause->commands.count > 0 ? now + COMMAND_PATIENCE : NEVER;
}

/* A shell puts its TERM trap off until its command ends. One that had no trap has gone by now. */
static void terminate_commands(struct agent *agent)
{
    struct id_set *commands = &agent->pause.commands;
    for (size_t i = 0; i < commands->count; i++) {
        struct process_id id = commands->at[i];
        struct process command;
        bool runs = host_is_alive(id) && host_read_process(id.pid, &command) == 0;
        if (runs && command.parent_pid != agent->setup.pid)
            host_signal(agent->host, id.pid, SIGTERM);
    }
    set_clear(commands);
    agent->pause.tick = NEVER;
}

static bool launchers_are_done(const struct pausing *pause, msec_t now)
{
    return now >= pause->launchers_until || !set_any_alive(&pause->launchers);
}

/* Programs that Ctrl-C has ended must not pass for ones that have saved and stopped. */
static bool cancel_is_on_its_way(const struct agent *agent)
{
    return agent->standalone.cancelled && agent->standalone.state == STANDALONE_IN_TIME &&
           agent->uplink.state == UPLINK_UP;
}

static void check_drain(struct agent *agent, msec_t now)
{
    struct pausing *pause = &agent->pause;
    pause_keep(agent);
    if (agent->standalone.cancelled && agent->uplink.state == UPLINK_GONE) {
        pause_end(agent, now); /* as the coordinator would order; nothing else ends the wait */
        return;
    }
    if (set_any_alive(&pause->programs) || cancel_is_on_its_way(agent))
        return;
    if (!pause->launchers_until)
        pause->launchers_until = now + LAUNCHER_PATIENCE;
    if (!launchers_are_done(pause, now))
        return;
    pause->tick = NEVER;
    int status = agent->child.ended ? agent->child.status : host_held_status(agent->host);
    uplink_send(agent, (struct message){ .type = MSG_DONE, .id = pause->round, .step = status });
    /* With programs only in its steps, a script is ended once their sruns have gone. */
    if (agent->uplink.state == UPLINK_GONE)
        pause_end(agent, now);
}

void pause_tick(struct agent *agent, msec_t now)
{
    struct pausing *pause = &agent->pause;
    if (now < pause->tick)
        return;
    pause->tick = now + TICK;
    if (pause->state == PAUSE_DRAINING)
        check_drain(agent, now);
    else if (pause->commands.count > 0)
        terminate_commands(agent);
    else if (launchers_are_done(pause, now) && await_drivers(agent, now))
        terminate_shells(agent, now);
}
