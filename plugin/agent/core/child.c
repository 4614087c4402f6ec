/* The child's start and end. */
#include <sys/wait.h>

#include "agent/core/agent.h"

#define LINGER (SECOND / 4)

void child_release(struct agent *agent, const struct message *start)
{
    if (agent->child.waits)
        host_release_child(agent->host, start);
    child_waits_no_more(agent);
}

void child_waits_no_more(struct agent *agent)
{
    agent->child.waits = false;
}

/* scancel --batch signals our process, and scancel --full our process group, where the checkpoint
 * signal would kill the script. So the script gets a group of its own, which we join, and only the
 * coordinator stays in the first: what it gets was meant for the group, and what we get was not. */
void child_part(struct agent *agent)
{
    if (agent->setup.role == AS_BATCH && agent->child.waits)
        agent->child.parted = host_part_groups(agent->host);
}

void child_signal(const struct agent *agent, int signal)
{
    if (!agent->child.ended)
        host_signal(agent->host, agent->setup.child, signal);
}

static bool is_term_status(int status)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
}

void child_end(struct agent *agent, int status, msec_t now)
{
    agent->child.ended = true;
    agent->child.status = status;
    if (!agent_leads(agent) && agent->uplink.signals_reach_all && is_term_status(status))
        agent->child.linger_until = now + LINGER;
}

/* A short task ends before the welcome, and an agent that leaves without a word is searched for. */
void child_report_end(const struct agent *agent)
{
    struct message ended = { .type = MSG_SCRIPT_ENDED, .a = agent->child.status };
    if (!agent->child.ended)
        return;
    if (!agent_leads(agent) && agent->uplink.state == UPLINK_GREETED)
        host_send(agent->host, &ended);
    uplink_send(agent, ended);
}

void child_tick(struct agent *agent, msec_t now)
{
    if (now >= agent->child.linger_until)
        agent->child.linger_until = NEVER;
}
