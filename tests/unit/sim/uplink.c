/* A stand-in for plugin/agent/uplink.c. */
#include "sim/world.h"

#define RESTARTS_MAX 8
#define LEAD_SILENCE_MAX 30
#define STEP_SILENCE_MAX 60
#define PING_EVERY 5
#define TERM_TICKS_MAX 3

void uplink_send(struct agent *agent, struct message message)
{
    if (agent->uplink == UPLINK_UP)
        network_send_up(agent, &message);
}

void uplink_start(struct agent *agent)
{
    const char text[] = { '\0', 'n', (char)('0' + agent->node), '\0' };
    struct message hello = { .type = MSG_HELLO,
                             .a = agent == LEAD,
                             .b = agent->pause,
                             .step = agent == LEAD ? 0 : world.script.step_end,
                             .id = (uint32_t)agent->reason,
                             .text = text,
                             .length = sizeof text };
    agent->connection = ++world.last_number;
    agent->uplink = UPLINK_GREETED;
    agent->sent_until = 0;
    if (agent != LEAD) {
        network_send_up(agent, &hello);
        return;
    }
    coordinator_spawn(&hello);
    agent->silence = 0;
    agent->generation++;
}

void uplink_close(struct agent *agent)
{
    if (agent == LEAD)
        coordinator_kill();
    else if (agent->connection)
        network_send_up(agent, NULL);
    agent->connection = 0;
}

static void lose(struct agent *agent)
{
    uplink_close(agent);
    agent->uplink = UPLINK_RETRY;
    clients_gate(agent);
}

void uplink_abandon(struct agent *agent)
{
    lose(agent);
    agent->uplink = UPLINK_GONE;
    agent_give_up(agent);
}

static void give_up(struct agent *agent)
{
    TRACE("agent %d gives the coordinator up", (int)(agent - world.agents));
    excuse("the coordinator was given up");
    /* Some ranks may have been told to save and others not, which only a coordinator can mend. */
    world.script.broken = true;
    uplink_abandon(agent);
}

static void retry(struct agent *agent)
{
    if (agent == LEAD && agent->generation > RESTARTS_MAX)
        give_up(agent);
    else
        uplink_start(agent);
}

static void take_welcome(struct agent *agent)
{
    agent->uplink = UPLINK_UP;
    clients_rejoin(agent);
    if (agent->holds_term)
        uplink_send(agent, (struct message){ .type = MSG_TERMED, .a = agent->child_got_term });
    if (agent->child_ended)
        uplink_send(agent, (struct message){ .type = MSG_SCRIPT_ENDED, .a = agent->child_status });
    clients_serve(agent);
}

void uplink_hear(struct agent *agent, const struct message *message)
{
    if (tracing)
        trace_message((int)(agent - world.agents), "hears", message);
    if (!message) {
        bool was_up = agent->uplink == UPLINK_UP;
        lose(agent);
        if (was_up)
            retry(agent);
    } else if (agent->uplink == UPLINK_GREETED && message->type == MSG_WELCOME) {
        agent->silence = 0;
        take_welcome(agent);
    } else if (agent->uplink == UPLINK_GREETED && agent != LEAD) {
        lose(agent);
    } else {
        agent->silence = 0;
        agent_obey(agent, message);
    }
    agent_tend(agent);
}

static bool is_waiting(const struct agent *agent)
{
    return agent->alive && agent->uplink != UPLINK_GONE &&
           (agent->uplink != UPLINK_UP || agent->pause != PAUSE_NONE || agent->holds_term ||
            agent->child_ended || clients_are_waiting(agent));
}

static void count_silence(void *subject)
{
    struct agent *agent = subject;
    if (!is_waiting(agent))
        return;
    agent->silence++;
    agent->term_ticks =
        agent->holds_term && agent->uplink == UPLINK_RETRY ? agent->term_ticks + 1 : 0;
    if (agent->term_ticks > TERM_TICKS_MAX) {
        agent_settle_term(agent, true);
    }
    if (agent != LEAD && agent->silence > STEP_SILENCE_MAX) {
        give_up(agent);
    } else if (agent->uplink == UPLINK_UP) {
        if (agent == LEAD && agent->silence > LEAD_SILENCE_MAX)
            lose(agent);
        else if (agent->silence % PING_EVERY == 0)
            uplink_send(agent, (struct message){ .type = MSG_PING });
    } else if (agent->uplink == UPLINK_RETRY) {
        retry(agent);
    } else if (agent != LEAD && agent->silence % PING_EVERY == 0) {
        lose(agent);
    }
    agent_tend(agent);
}

void uplink_tend(struct agent *agent)
{
    if (!agent->uplink_tick.ticket && is_waiting(agent))
        agenda_inside(&agent->uplink_tick, now + SECOND, count_silence, agent);
}
