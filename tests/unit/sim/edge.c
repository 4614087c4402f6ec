/* A stand-in for an agent's edge, around the real core: its loop, its link and its end. */
#include <setjmp.h>
#include <stdlib.h>

#include "agent/core/orders.h"
#include "agent/core/recovery.h"
#include "sim/world.h"

/* What a turn of the loop finds, besides the clients' requests and the child's end. */
struct news {
    bool from_link;
    const struct message *message; /* NULL: the link has ended */
    int signal;
};

static jmp_buf exited; /* turns never nest */

static int number_of(const struct host *host)
{
    return (int)(host - world.hosts);
}

static void take_time(void *host);

static void run_turn(struct host *host, const struct news *news)
{
    struct agent *agent = &host->agent;
    bool is_slurms = host != LEAD || world.scenario.entry == ENTRY_SBATCH;
    enum sender sender = news->signal == SIGINT ? SENDER_TERMINAL
                         : is_slurms            ? SENDER_PARENT
                                                : SENDER_OTHER;
    sockets_serve(host);
    if (news->message)
        orders_hear(agent, news->message, now);
    else if (news->from_link)
        recovery_take_hang_up(agent);
    if (news->signal)
        signals_take(agent, (struct caught_signal){ .number = news->signal, .sender = sender },
                     now);
    if (host->has_zombie) {
        host->has_zombie = false;
        agent_reap(agent, host->zombie_status, now);
    }
    sockets_tend(host);
    agent_tick(agent, now);
    msec_t wake = agent_wake(agent);
    if (!host->alarm.ticket || wake < host->wake)
        agenda_inside(&host->alarm, host->wake = wake, take_time, host);
}

static void run_until_exit(struct host *host, const struct news *news)
{
    if (setjmp(exited) == 0)
        run_turn(host, news);
}

static void note_given_up(const struct host *host)
{
    TRACE("agent %d gives the coordinator up", number_of(host));
    excuse("the coordinator was given up");
    /* Some ranks may have been told to save and others not, which only a coordinator can mend. */
    world.script.broken = true;
}

static void note_settled_term(const struct host *host)
{
    if (!uplink_is_active(&host->agent))
        excuse("a SIGTERM found no coordinator");
}

static void turn(struct host *host, struct news news)
{
    const struct agent *agent = &host->agent;
    if (!host->alive)
        return;
    bool had_term = term_is_held(agent) || (news.signal == SIGTERM && !agent->child.waits);
    bool had_hope = agent->uplink.state != UPLINK_GONE;
    /* With no coordinator, or before the first, the signal is between the user and the program. */
    world.truth.attempt.misled |= news.signal == SIGUSR1 && (!had_hope || !agent->handlers.signal);
    run_until_exit(host, &news);
    if (had_hope && agent->uplink.state == UPLINK_GONE && host->last_order != MSG_OVER)
        note_given_up(host);
    if (had_term && agent->term.state == TERM_NONE && agent->pause.state != PAUSE_ENDED)
        note_settled_term(host);
}

static void take_time(void *host)
{
    turn(host, (struct news){ 0 });
}

void edge_wake(struct host *host)
{
    if (!host->ready.ticket)
        agenda_inside(&host->ready, now, take_time, host);
}

void edge_hear(struct host *host, const struct message *message)
{
    if (tracing)
        trace_message(number_of(host), "hears", message);
    host->last_order = message ? message->type : 0;
    turn(host, (struct news){ .from_link = true, .message = message });
}

void edge_signal(struct host *host, int signal)
{
    TRACE("agent %d gets signal %d", number_of(host), signal);
    turn(host, (struct news){ .signal = signal });
}

void edge_lose_child(struct host *host, int status)
{
    host->has_zombie = true;
    host->zombie_status = status;
    edge_wake(host);
}

void edge_clear(struct host *host)
{
    const struct pausing *pause = &host->agent.pause;
    free(pause->shells.at);
    free(pause->programs.at);
    free(pause->launchers.at);
    free(pause->held.at);
    free(pause->drivers.at);
    free(pause->commands.at);
    EACH_CLIENT (client, &host->agent)
        free(client->request);
    *host = (struct host){ 0 };
}

void edge_start(struct host *host, int node, struct task *task)
{
    static const enum role roles[] = {
        [ENTRY_SBATCH] = AS_BATCH, [ENTRY_RUN] = AS_SRUN,         [ENTRY_SRUN] = AS_SRUN,
        [ENTRY_SALLOC] = AS_SRUN,  [ENTRY_LOCAL] = AS_STANDALONE,
    };
    struct setup setup = { .role = task ? AS_STEP : roles[world.scenario.entry],
                           .by_command = !task && (world.plan.below_script || world.plan.local),
                           .pid = PID_AGENTS + number_of(host),
                           .child = task ? PID_TASKS + task->rank : PID_SCRIPT,
                           .script = !task && world.plan.below_script ? PID_BARE_SCRIPT : 0,
                           .node = node_names[node],
                           .rank = task ? task->rank : 0,
                           .world_size = task ? world.scenario.tasks : 1,
                           .step_end = task ? world.script.step_end : 0 };
    edge_clear(host);
    *host = (struct host){ .alive = true, .node = node, .task = task };
    agent_init(&host->agent, host, &setup);
    if (task)
        child_release(&host->agent, NULL);
    if (setup.role == AS_STANDALONE)
        standalone_start(&host->agent, world.slurm.end, world.plan.kill_wait);
    recovery_start(&host->agent, SIM_SECRET "," SIM_SECRET ",1,n0", now);
    edge_wake(host);
}

void edge_end(struct host *host, int status)
{
    if (!host->alive)
        return;
    TRACE("agent %d ends with status %#x", number_of(host), status);
    host->alive = false;
    if (host == LEAD) {
        slurm_batch_ended(status);
        return;
    }
    host_hang_up(host);
    task_exit(host->task, SIGKILL);
    command_task_ended(status);
}

void host_exit(struct host *host, int status)
{
    if (host == LEAD && host->agent.child.waits && host->generation > RESTARTS_MAX)
        note_given_up(host);
    if (host == LEAD)
        check_exit(status);
    edge_end(host, status);
    longjmp(exited, 1);
}

bool host_can_rerun(struct host *host)
{
    return host == LEAD;
}

void host_rerun(struct host *host, const char *ticket)
{
    TRACE("the command is run again, as %s", ticket);
    slurm_rerun();
    edge_end(host, 0);
    longjmp(exited, 1);
}

void host_say(const char *line)
{
    TRACE("autoresume: %s", line);
    WITNESS("said detail=%s", line);
}

bool host_dial(struct host *host, const struct contact *contact)
{
    (void)contact;
    host->connection = ++world.last_number;
    host->sent_until = 0;
    return true;
}

bool host_spawn(struct host *host, unsigned generation)
{
    REQUIRE(generation <= 20, "no loop is endless: coordinators are started for ever");
    return host_dial(host, NULL);
}

void host_send(struct host *host, const struct message *message)
{
    if (host != LEAD || message->type != MSG_HELLO) {
        network_send_up(host, message);
        return;
    }
    coordinator_spawn(message);
    host->generation++;
}

void host_send_last_files(struct host *host)
{
    (void)host; /* disk.c tells what they would show */
}

void host_hang_up(struct host *host)
{
    /* A coordinator that has said its last word goes with the attempt, and is no mishap. */
    if (host == LEAD && host->last_order != MSG_FINISH)
        coordinator_kill();
    else if (host != LEAD && host->connection)
        network_send_up(host, NULL);
    host->connection = 0;
}

void host_release_child(struct host *host, const struct message *start)
{
    if (host == LEAD)
        script_start(message_field(start, 1));
}

void host_cancel(struct host *host)
{
    (void)host;
    slurm_end_job(SLURM_CANCELLED);
}

msec_t host_suspend(struct host *host, int signal)
{
    history_fail("agent %d suspends itself, though no history sends it %d", number_of(host),
                 signal);
}
