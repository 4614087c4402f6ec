/* Holds a SIGTERM, and then passes it on or drops it. */
#include <signal.h>

#include "agent/core/agent.h"

#define TICKS_MAX 3

/* Shells that are ended get a SIGTERM of ours, which stands for any other. */
bool term_is_held(const struct agent *agent)
{
    return agent->term.state != TERM_NONE && agent->pause.state != PAUSE_ENDED;
}

void term_report(const struct agent *agent)
{
    bool hit = agent->term.state == TERM_HIT;
    if (term_is_held(agent))
        uplink_send(agent, (struct message){ .type = MSG_TERMED, .a = hit });
}

static void deliver(struct agent *agent)
{
    struct term *term = &agent->term;
    if (term->state == TERM_HELD && term->for_group)
        host_signal(agent->host, -agent->setup.child, SIGTERM);
    else if (term->state == TERM_HELD)
        child_signal(agent, SIGTERM);
    term->state = TERM_HIT;
}

void term_settle(struct agent *agent, bool pass)
{
    struct term *term = &agent->term;
    if (!term_is_held(agent))
        return;
    if (pass) /* before the shells wake, so that none of them starts its next line */
        deliver(agent);
    term->state = TERM_NONE;
    term->for_group = false;
    term->passed |= pass;
    term->strayed |= pass && agent->uplink.state == UPLINK_GONE;
    if (agent->pause.state == PAUSE_NONE)
        pause_release(agent);
}

void term_obey(struct agent *agent, const struct message *order)
{
    agent->term.strayed |= order->b != 0;
    term_settle(agent, !order->a);
}

void term_hold(struct agent *agent, enum term_state state, bool for_group)
{
    agent->term.for_group |= for_group;
    if (agent->child.waits && agent_runs_script(agent)) {
        child_signal(agent, SIGTERM);
        return;
    }
    if (agent->pause.state == PAUSE_ENDED)
        return;
    pause_note_disturbance(agent);
    agent->term.state = state;
    if (!uplink_is_active(agent)) {
        term_settle(agent, true);
        return;
    }
    if (state == TERM_HELD)
        pause_shells(agent, 0);
    term_report(agent);
}

/* The program may need it to save. It stays held, or a coordinator that comes later would take an
 * exit on it for the end of training. */
void term_count_tick(struct agent *agent)
{
    bool nobody_listens = term_is_held(agent) && agent->uplink.state == UPLINK_RETRY;
    agent->term.ticks = nobody_listens ? agent->term.ticks + 1 : 0;
    if (agent->term.ticks > TICKS_MAX)
        deliver(agent);
}
