#include "coordinator/core/rules/greeting.h"

#include "coordinator/core/rules/ranks.h"

/* A step that starts in the middle of a stop must be stopped too. */
static void catch_up(struct attempt *a, const struct agent *agent)
{
    const struct way *way = &a->stop.way;
    if (is_stopping(a) && !way->script_in_charge)
        agent_send(agent, &a->out,
                   (struct message){ .type = MSG_PAUSE,
                                     .a = a->stop.cause.reason,
                                     .b = way->by_signal ? a->plan->settings.signal.number : 0 });
    /* A new step may be a trap's, and is ended when the traps' time is up. */
    if (a->life.state == LIFE_CLOSING || (a->life.state == LIFE_ENDING && agent->stopping))
        agent_send(agent, &a->out, (struct message){ .type = MSG_END });
    if (round_asks(&a->round, MSG_PAUSE) || round_asks(&a->round, MSG_DRAIN))
        round_ask(&a->round, &a->out, agent);
}

void welcome_agent(struct attempt *a, struct agent *agent)
{
    const struct plan *plan = a->plan;
    msec_t end = a->job.view.end;
    struct fields room;
    struct message welcome = { .type = MSG_WELCOME,
                               .id = plan->ends_with_tasks,
                               .a = plan->tracks_by_group ? TRACKER_GROUP : plan->signals_reach_all,
                               .b = plan->settings.signal.number,
                               .step = plan->signal_given };
    message_add(&welcome, &room, "%s", plan->contact.proof);
    message_add(&welcome, &room, "%s", plan->launchers);
    if (plan->recipes) {
        message_add(&welcome, &room, "%d", !plan->signal_given);
        message_add(&welcome, &room, "%s", plan->recipes);
    }
    agent_send(agent, &a->out, welcome);
    agent_send(agent, &a->out, (struct message){ .type = MSG_LIMIT, .a = end == NEVER ? 0 : end });
    agent_set_welcomed(agent, true);
    catch_up(a, agent);
}

void release_stale_pause(struct attempt *a, const struct agent *agent)
{
    if (agent->stopping && is_running(a))
        agent_send(agent, &a->out, (struct message){ .type = MSG_RELEASE });
}

void on_hello(struct attempt *a, uint32_t id, const struct message *hello)
{
    struct agent *agent = agents_add(&a->agents, id, hello, a->out.now);
    if (!agent)
        return;
    blame_greet_agent(&a->blame, agent);
    if (agent->step_end)
        deadline_outdate(&a->deadline);
    if (agent->lead)
        life_inherit(&a->life, hello);
    if (a->life.state != LIFE_STARTING)
        welcome_agent(a, agent);
    release_stale_pause(a, agent);
}

void on_agent_lost(struct attempt *a, struct agent *agent, bool broken)
{
    agent_set_welcomed(agent, false);
    while (agent->clients)
        on_left(a, agent->clients, -1);
    round_lose(&a->round, agent);
    round_lose(&a->handlers.idle.round, agent);
    agent_doubt_farewell(agent, a->terms.strayed);
    blame_lose_agent(&a->blame, agent, broken);
    if (!agent->farewell && a->plan->nodes > 1)
        step_ends_note_loss(&a->step_ends, a->out.now);
    if (agent->step_end)
        deadline_outdate(&a->deadline);
    agents_remove(&a->agents, agent);
}
