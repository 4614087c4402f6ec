/* A stand-in for the agent's orders, signals, shells and life (plugin/agent). The lead agent's
 * child is the script's shell; any other's is a task. */
#include "launch/launch.h"
#include "sim/world.h"

#define TICK (SECOND / 20)
#define SRUN_PATIENCE (5 * SECOND)

static void tick(void *subject);

static bool is_below(const struct task *task, const struct agent *agent)
{
    return task->agent == agent && task->state != TASK_GONE;
}

static bool handles(const struct task *task, int64_t signal)
{
    return task->handles && signal && signal == world.plan.settings.signal.number;
}

void agent_start(struct agent *agent, int node, struct task *task)
{
    *agent = (struct agent){ .alive = true, .node = node, .task = task };
    uplink_start(agent);
    uplink_tend(agent);
}

void agent_exit(struct agent *agent, int status)
{
    if (!agent->alive)
        return;
    TRACE("agent %d ends with status %#x", (int)(agent - world.agents), status);
    agent->alive = false;
    if (agent == LEAD) {
        slurm_batch_ended(status);
        return;
    }
    uplink_close(agent);
    task_exit(agent->task, SIGKILL);
    agent->task->client.agent = NULL;
    command_task_ended(status);
}

static void tick_soon(struct agent *agent)
{
    if (!agent->stop_tick.ticket)
        agenda_inside(&agent->stop_tick, now + between(0, TICK), tick, agent);
}

static bool has_ended(const struct agent *agent)
{
    if (agent->pause == PAUSE_ENDED)
        return !world.script.command_runs || !world.scenario.srun || agent != LEAD ||
               now >= agent->srun_until;
    EACH_TASK(task)
    {
        if (agent->programs >> task->rank & 1 && is_below(task, agent))
            return false;
    }
    return !agent->waits_for_script || agent->child_ended;
}

/* The real one looks every tick. This is called whenever there may be something to see. */
void agent_tend(struct agent *agent)
{
    if (!agent->alive)
        return;
    uplink_tend(agent);
    if (agent->ticking && has_ended(agent))
        tick_soon(agent);
    if (!agent->child_ended)
        return;
    if (agent != LEAD) {
        if (agent->pause == PAUSE_ENDED ? !agent->ticking
                                        : agent->pause == PAUSE_NONE && !agent->holds_term)
            agent_exit(agent, agent->child_status);
    } else if (agent->uplink == UPLINK_GONE && agent->pause != PAUSE_DRAINING) {
        agent_exit(agent,
                   agent->pause == PAUSE_ENDED ? EXITED(EXIT_UNFINISHED) : agent->child_status);
    } else if (world.script.state == SHELL_UNBORN) {
        agent_exit(agent, agent->child_status);
    }
}

static void tend(void *agent)
{
    agent_tend(agent);
}

void agent_reap(struct agent *agent, int status)
{
    agent->child_ended = true;
    agent->child_status = status;
    uplink_send(agent, (struct message){ .type = MSG_SCRIPT_ENDED, .a = status });
    agent_tend(agent);
}

static void pause_shells(struct agent *agent, int64_t signal)
{
    if (agent->pause == PAUSE_ENDED)
        return;
    if (agent == LEAD)
        world.script.paused = true;
    EACH_TASK(task)
    {
        if (is_below(task, agent) && (handles(task, signal) || task->client.kind == CLIENT_RANK))
            agent->programs |= 1U << task->rank;
    }
}

static void forget(struct agent *agent)
{
    agent->programs = agent->round = 0;
    agent->reason = 0;
    agent->ticking = agent->waits_for_script = false;
    if (agent == LEAD)
        script_continue();
}

static void release_shells(struct agent *agent)
{
    if (agent->pause == PAUSE_ENDED)
        return;
    agent->pause = PAUSE_NONE;
    agent->ticking = false;
    if (!agent->holds_term)
        forget(agent);
}

static void drain(struct agent *agent, uint32_t round)
{
    if (agent->pause == PAUSE_ENDED) {
        uplink_send(agent, (struct message){ .type = MSG_DONE, .id = round });
        return;
    }
    agent->pause = PAUSE_DRAINING;
    agent->round = round;
    agent->ticking = true;
}

static void end_shells(struct agent *agent)
{
    if (agent->pause == PAUSE_ENDED)
        return;
    world.script.paused |= agent == LEAD;
    agent->holds_term = false;
    agent->pause = PAUSE_ENDED;
    agent->ticking = true;
    agent->srun_until = now + SRUN_PATIENCE;
    if (agent == LEAD)
        agenda_inside(NULL, agent->srun_until, tend, agent);
}

static void term_child(struct agent *agent)
{
    if (agent == LEAD)
        script_term();
    else
        task_signal(agent->task, SIGTERM);
}

static void tick(void *subject)
{
    struct agent *agent = subject;
    if (!agent->alive || !agent->ticking || !has_ended(agent))
        return;
    if (agent->pause == PAUSE_ENDED) {
        term_child(agent);
        forget(agent);
    } else {
        agent->ticking = false;
        uplink_send(agent, (struct message){ .type = MSG_DONE, .id = agent->round });
        if (agent->uplink == UPLINK_GONE)
            end_shells(agent);
    }
    agent_tend(agent);
}

void agent_settle_term(struct agent *agent, bool pass)
{
    if (!agent->holds_term)
        return;
    agent->holds_term = false;
    if (agent->uplink != UPLINK_UP) {
        excuse("a SIGTERM found no coordinator");
        world.truth.attempt.misled = true;
    }
    /* Somebody's own SIGTERM is passed on, and its handler may have come since the probe. */
    if (pass && world.truth.attempt.stray_term && agent != LEAD && handles(agent->task, SIGTERM))
        world.truth.attempt.misled = true;
    if (pass && !agent->child_got_term)
        term_child(agent);
    agent->child_got_term = false;
    if (agent->pause == PAUSE_NONE)
        release_shells(agent);
}

void agent_give_up(struct agent *agent)
{
    if (agent == LEAD && world.script.state == SHELL_UNBORN) {
        agent_exit(agent, EXITED(1));
        return;
    }
    clients_abandon(agent);
    if (agent->pause == PAUSE_DRAINING)
        drain(agent, 0);
    else
        release_shells(agent);
    agent_settle_term(agent, true);
}

static void hold_term(struct agent *agent)
{
    bool reached = world.plan.signals_reach_all;
    if (agent == LEAD && world.script.state == SHELL_UNBORN) {
        excuse("SIGTERM came before the script began");
        agent_reap(agent, SIGTERM);
        return;
    }
    if (agent->pause == PAUSE_ENDED)
        return;
    agent->holds_term = true;
    agent->child_got_term = reached;
    if (agent->uplink == UPLINK_GONE) {
        agent_settle_term(agent, true);
        return;
    }
    if (!reached)
        pause_shells(agent, 0);
    uplink_send(agent, (struct message){ .type = MSG_TERMED, .a = reached });
}

void agent_signal(struct agent *agent, int signal)
{
    TRACE("agent %d gets signal %d", (int)(agent - world.agents), signal);
    if (signal == SIGTERM)
        hold_term(agent);
    else
        uplink_send(agent, (struct message){ .type = signal == SIGCONT ? MSG_WOKEN : MSG_ASKED });
    agent_tend(agent);
}

static int64_t count_handlers(const struct agent *agent, const struct message *order)
{
    int64_t count = 0;
    if (order->a)
        return agent == LEAD && !agent->child_ended && world.plan.settings.signal.script;
    EACH_TASK(task)
    count += is_below(task, agent) && handles(task, order->b);
    return count;
}

static int64_t signal_handlers(struct agent *agent, const struct message *order)
{
    int64_t count = count_handlers(agent, order);
    if (agent->pause != PAUSE_ENDED)
        agent->pause = PAUSE_DRAINING;
    if (order->a) {
        agent->waits_for_script = count > 0;
        if (count > 0)
            script_trap();
        return count;
    }
    pause_shells(agent, order->b);
    EACH_TASK(task)
    {
        if (is_below(task, agent) && handles(task, order->b))
            task_signal(task, (int)order->b);
    }
    return count;
}

static int64_t sweep(struct agent *agent, const struct message *order)
{
    int64_t count = agent == LEAD && world.script.command_runs;
    if (!text_starts_with(script_stage_name(), message_field(order, 0)))
        return 0;
    if (count > 0 && (order->a || !world.scenario.srun))
        agenda_inside(NULL, now, command_kill, NULL);
    if (agent != LEAD && is_below(agent->task, agent)) {
        agenda_inside(&agent->task->timer, now, task_kill, agent->task);
        count++;
    }
    return count;
}

void agent_obey(struct agent *agent, const struct message *order)
{
    struct message done = { .type = MSG_DONE, .id = order->id };
    switch (order->type) {
    case MSG_START:
        script_start(message_field(order, 1));
        break;
    case MSG_PAUSE:
        pause_shells(agent, order->b);
        agent->pause = agent->pause == PAUSE_NONE ? PAUSE_PAUSED : agent->pause;
        agent->reason = order->a;
        uplink_send(agent, done);
        break;
    case MSG_DRAIN:
        drain(agent, order->id);
        break;
    case MSG_RELEASE:
        release_shells(agent);
        break;
    case MSG_END:
        end_shells(agent);
        break;
    case MSG_PASS_TERM:
        agent_settle_term(agent, !order->a);
        break;
    case MSG_PROBE:
    case MSG_SIGNAL:
    case MSG_SWEEP:
        done.a = order->type == MSG_PROBE    ? count_handlers(agent, order)
                 : order->type == MSG_SIGNAL ? signal_handlers(agent, order)
                                             : sweep(agent, order);
        if (done.a && order->type == MSG_SIGNAL)
            done.b = 1 + (world.scenario.differs ? agent - world.agents : 0);
        message_set_text(&done, done.a && order->type == MSG_SIGNAL ? "the program" : "");
        uplink_send(agent, done);
        break;
    case MSG_OVER:
        uplink_abandon(agent);
        break;
    case MSG_FINISH:
        if (*message_field(order, 0))
            slurm_rerun();
        agent_exit(agent, order->a >= 0        ? EXITED((int)order->a)
                          : agent->child_ended ? agent->child_status
                                               : SIGKILL);
        break;
    default:
        clients_obey(agent, order);
    }
}
