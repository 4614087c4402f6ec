/* Holds a standalone attempt to its limit, suspends it, and cancels it. */
#include <sys/wait.h>

#include "agent/core/agent.h"

#define WIND_DOWN MINUTE /* an end this soon after Ctrl-C is taken to be its doing */

void standalone_start(struct agent *agent, msec_t end, msec_t kill_wait)
{
    agent->standalone = (struct standalone){ .due = end, .kill_wait = kill_wait };
}

static void cancel(struct agent *agent)
{
    agent->standalone.cancelled = true;
    host_cancel(agent->host);
    uplink_send(agent, (struct message){ .type = MSG_WOKEN });
}

/* A program may take Ctrl-C for something other than an end, so that waits for its outcome. */
void standalone_interrupt(struct agent *agent, int signal)
{
    bool runs_on = agent->pause.state == PAUSE_NONE && !agent->child.ended;
    if (agent->setup.role != AS_STANDALONE || (signal != SIGTERM && runs_on))
        return;
    agent->standalone.cancelled_by = signal;
    cancel(agent);
}

void standalone_suspend(struct agent *agent, int signal)
{
    bool suspends = signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
    if (agent->setup.role != AS_STANDALONE || !suspends)
        return;
    msec_t end = host_suspend(agent->host, signal);
    if (agent->standalone.state == STANDALONE_IN_TIME)
        agent->standalone.due = end;
}

int standalone_note_end(struct agent *agent, int status, msec_t now)
{
    /* Also with status 0: trainers catch Ctrl-C, and leave quietly. */
    if (agent->setup.role == AS_STANDALONE && agent_was_interrupted(agent, now - WIND_DOWN))
        cancel(agent);
    /* We end a paused shell with SIGTERM, but the user's loop breaks only on Ctrl-C's signal. */
    bool termed = WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM;
    return termed && agent->standalone.cancelled_by ? agent->standalone.cancelled_by : status;
}

bool standalone_has_cut_short(const struct agent *agent)
{
    return agent->standalone.state == STANDALONE_TIMED_OUT && agent->term.passed &&
           !agent->standalone.cancelled;
}

/* With no coordinator nothing would be saved or started again, so training goes on. */
msec_t standalone_wake(const struct agent *agent)
{
    return agent->child.waits || agent->uplink.state == UPLINK_GONE ? NEVER : agent->standalone.due;
}

void standalone_tick(struct agent *agent, msec_t now)
{
    struct standalone *standalone = &agent->standalone;
    if (now < standalone_wake(agent))
        return;
    if (standalone->state == STANDALONE_IN_TIME) {
        standalone->state = STANDALONE_TIMED_OUT;
        standalone->due = now + standalone->kill_wait;
        term_hold(agent, TERM_HELD, false);
        return;
    }
    standalone->due = NEVER;
    if (host_signal_all(agent->host, SIGKILL) > 0)
        host_say("the command is still running long after its time limit; killing it");
}
