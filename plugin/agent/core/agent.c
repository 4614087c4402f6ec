/* An agent's start, its child's end, and the passing of time. */
#include "agent/core/agent.h"

#include "agent/core/exit.h"
#include "agent/core/recovery.h"

void agent_init(struct agent *agent, struct host *host, const struct setup *setup)
{
    *agent = (struct agent){ .host = host,
                             .setup = *setup,
                             .uplink.tick = NEVER,
                             .child = { .waits = true, .linger_until = NEVER },
                             .pause.tick = NEVER,
                             .standalone.due = NEVER };
}

void agent_reap(struct agent *agent, int status, msec_t now)
{
    child_end(agent, standalone_note_end(agent, status, now), now);
    child_report_end(agent);
}

void agent_tick(struct agent *agent, msec_t now)
{
    recovery_tick(agent, now);
    standalone_tick(agent, now);
    pause_tick(agent, now);
    child_tick(agent, now);
    exit_if_done(agent);
}

msec_t agent_wake(const struct agent *agent)
{
    return clock_earlier(clock_earlier(agent->uplink.tick, agent->pause.tick),
                         clock_earlier(standalone_wake(agent), agent->child.linger_until));
}
