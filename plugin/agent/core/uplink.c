/* The state of the link to the coordinator, and how long its silence is borne. */
#include <inttypes.h>

#include "agent/core/agent.h"

/* Counted in ticks of a second, and only while we wait for it: a suspended job's clock runs on,
 * but its ticks do not. The lead agent acts first, so that the others find a new coordinator. */
#define LEAD_SILENCE_MAX 30
#define STEP_SILENCE_MAX 60
#define PING_EVERY 5

void uplink_send(const struct agent *agent, struct message message)
{
    if (agent->uplink.state == UPLINK_UP)
        host_send(agent->host, &message);
}

static void greet(struct agent *agent)
{
    struct fields room;
    struct message hello = { .type = MSG_HELLO,
                             .a = agent_leads(agent),
                             .b = agent->pause.state,
                             .id = (uint32_t)agent->pause.reason,
                             .step = agent->setup.step_end };
    message_add(&hello, &room, "%s", agent->uplink.contact.secret);
    message_add(&hello, &room, "%s", agent->setup.node);
    message_add(&hello, &room, "%" PRId64, host_wall_clock());
    host_send(agent->host, &hello);
    agent->uplink.state = UPLINK_GREETED;
}

static void connect_anew(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    uplink->state = UPLINK_RETRY;
    if (agent_leads(agent))
        uplink->silence = 0;
    if (agent_leads(agent) ? host_spawn(agent->host, uplink->generation++)
                           : host_dial(agent->host, &uplink->contact))
        greet(agent);
}

bool uplink_start(struct agent *agent, const char *contact)
{
    if (!agent_leads(agent) && contact_parse(&agent->uplink.contact, contact) < 0)
        return false;
    connect_anew(agent);
    return true;
}

bool uplink_retry(struct agent *agent)
{
    if (agent->uplink.generation > RESTARTS_MAX)
        return false;
    if (agent_leads(agent))
        host_say("the coordinator has died or hung; starting another");
    connect_anew(agent);
    return true;
}

bool uplink_take_welcome(struct agent *agent, const struct message *welcome)
{
    struct uplink *uplink = &agent->uplink;
    bool is_ours =
        agent_leads(agent) || contact_matches(uplink->contact.proof, message_field(welcome, 0));
    if (welcome->type != MSG_WELCOME || !is_ours)
        return false;
    uplink->state = UPLINK_UP;
    uplink->silence = 0;
    uplink->signals_reach_all = welcome->a != TRACKER_TASKS;
    uplink->ends_job = welcome->id;
    return true;
}

void uplink_note_word(struct agent *agent)
{
    agent->uplink.silence = 0;
    agent->uplink.overdue = false;
}

/* The job may only have been suspended, so this just starts the count of silence. */
void uplink_note_overdue(struct agent *agent)
{
    agent->uplink.overdue = true;
}

void uplink_close(struct agent *agent, enum uplink_state next)
{
    host_hang_up(agent->host);
    agent->uplink.state = next;
}

bool uplink_is_active(const struct agent *agent)
{
    return agent->uplink.state != UPLINK_IDLE && agent->uplink.state != UPLINK_GONE;
}

bool uplink_takes_clients(const struct agent *agent)
{
    return agent->uplink.state == UPLINK_UP || agent->uplink.state == UPLINK_GONE;
}

enum silence uplink_count_silence(struct agent *agent)
{
    struct uplink *uplink = &agent->uplink;
    bool leads = agent_leads(agent);
    bool ping_is_due = ++uplink->silence % PING_EVERY == 0;
    if (!leads && uplink->silence > STEP_SILENCE_MAX)
        return SILENCE_HOPELESS;
    if (uplink->state == UPLINK_RETRY)
        return uplink_retry(agent) ? SILENCE_BEARABLE : SILENCE_HOPELESS;
    if (uplink->state == UPLINK_GREETED) /* a step then tries the host's next address */
        return !leads && ping_is_due ? SILENCE_LOSES_LINK : SILENCE_BEARABLE;
    if (leads && uplink->silence > LEAD_SILENCE_MAX)
        return SILENCE_LOSES_LINK;
    if (ping_is_due)
        uplink_send(agent, (struct message){ .type = MSG_PING });
    return SILENCE_BEARABLE;
}

void uplink_plan_tick(struct agent *agent, bool waiting, msec_t now)
{
    struct uplink *uplink = &agent->uplink;
    if (!waiting)
        uplink->tick = NEVER;
    else if (uplink->tick == NEVER || now >= uplink->tick)
        uplink->tick = now + SECOND;
}
