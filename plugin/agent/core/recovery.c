/* Tells a new coordinator where things stand, and lets the job go on when there is none. */
#include "agent/core/recovery.h"

#include <inttypes.h>
#include <stdlib.h>

#include "agent/core/exit.h"
#include "util/text.h"

static void lose(struct agent *agent)
{
    uplink_close(agent, UPLINK_RETRY);
    clients_gate(agent);
}

void recovery_abandon(struct agent *agent)
{
    uplink_close(agent, UPLINK_GONE);
    clients_gate(agent);
    host_leave_group(agent->host);
    clients_abandon(agent);
    /* A program that was told to stop is unfinished, whoever is left to say so. */
    if (agent->pause.state == PAUSE_DRAINING)
        pause_drain(agent, 0);
    else
        pause_release(agent);
    term_settle(agent, true);
}

static void give_up(struct agent *agent)
{
    char line[1024] = "";
    if (agent_leads(agent) && agent->child.waits) {
        host_say("the coordinator does not start, so the script was not run; show this log to "
                 "your admin");
        exit_with(agent, EXIT_FAILURE);
    }
    if (agent_leads(agent))
        text_format(line, sizeof line,
                    "the coordinator has failed %d times. The job goes on unprotected: no "
                    "checkpoint will be asked for, and it will not be requeued. Checkpoints that "
                    "it makes unasked still commit",
                    RESTARTS_MAX + 1);
    else if (agent->setup.rank == 0 || agent->clients.first)
        text_format(line, sizeof line,
                    "task %" PRId64 " on %s cannot reach the coordinator at %s port %s. It goes "
                    "on unprotected: no checkpoint will be asked of it",
                    agent->setup.rank, agent->setup.node, agent->uplink.contact.host,
                    agent->uplink.contact.port);
    if (*line)
        host_say(line);
    recovery_abandon(agent);
}

void recovery_take_welcome(struct agent *agent, const struct message *welcome)
{
    if (!uplink_take_welcome(agent, welcome)) {
        lose(agent);
        return;
    }
    if (welcome->a != TRACKER_GROUP)
        child_part(agent);
    handlers_configure(agent, welcome);
    clients_rejoin(agent);
    term_report(agent);
    signals_report(agent);
    child_report_end(agent);
}

void recovery_take_hang_up(struct agent *agent)
{
    bool was_up = agent->uplink.state == UPLINK_UP;
    lose(agent);
    if (was_up && !uplink_retry(agent))
        give_up(agent);
}

static bool awaits_coordinator(const struct agent *agent)
{
    if (agent->uplink.state != UPLINK_UP)
        return uplink_is_active(agent);
    bool in_stop = agent->pause.state != PAUSE_NONE || term_is_held(agent);
    bool has_asked = clients_are_waiting(agent) || agent->child.ended;
    return in_stop || has_asked || agent->uplink.overdue;
}

void recovery_tick(struct agent *agent, msec_t now)
{
    if (now >= agent->uplink.tick && awaits_coordinator(agent)) {
        term_count_tick(agent);
        enum silence silence = uplink_count_silence(agent);
        if (silence == SILENCE_LOSES_LINK)
            lose(agent);
        else if (silence == SILENCE_HOPELESS)
            give_up(agent);
    }
    uplink_plan_tick(agent, awaits_coordinator(agent), now);
}

void recovery_start(struct agent *agent, const char *contact, msec_t now)
{
    if (!uplink_start(agent, contact))
        give_up(agent);
    recovery_tick(agent, now);
}
