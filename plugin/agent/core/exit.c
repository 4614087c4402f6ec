/* When the agent ends, with which status, and what it takes with it. */
#include "agent/core/exit.h"

#include <sys/wait.h>

#include "protocol/constants.h"

/* One Ctrl-C only makes srun print its state, so an old one is not a wish to end. */
#define INTERRUPT_MEMORY (10 * SECOND)
#define HOW_TO_GO_ON "; autoresume status, given the run's folder, says how to go on"

/* Returns its wait status. */
static int end_child(const struct agent *agent)
{
    if (agent->child.ended)
        return agent->child.status;
    if (agent->setup.role != AS_SRUN || agent->setup.by_command) {
        child_signal(agent, SIGKILL);
        return SIGKILL;
    }
    /* An srun gives its allocation back as it goes. */
    if (!agent->child.waits)
        child_signal(agent, SIGTERM);
    return host_await_child(agent->host);
}

void exit_with(struct agent *agent, int code)
{
    if (!agent_leads(agent))
        host_send_last_files(agent->host);
    host_hang_up(agent->host);
    bool unfinished = code == EXIT_UNFINISHED || (code > 0 && agent->child.waits);
    if (standalone_has_cut_short(agent))
        code = EXIT_UNFINISHED;
    int status = end_child(agent);
    if (agent->pause.state == PAUSE_ENDED || agent->term.passed)
        host_kill_leftovers(agent->host);
    /* A script above us must not go on after a run that was stopped, or never began. Its trap is
     * to run once. */
    if (unfinished && agent->setup.script && !agent->pause.ended_ancestors)
        pause_end_ancestors(agent);
    host_exit(agent->host, code >= 0 ? W_EXITCODE(code, 0) : status);
}

static void rerun(struct agent *agent, const char *ticket, msec_t now)
{
    if (agent_was_interrupted(agent, now - INTERRUPT_MEMORY)) {
        host_say("interrupted, so not asking after all" HOW_TO_GO_ON);
        return;
    }
    if (!host_can_rerun(agent->host))
        return;
    if (agent->standalone.cancelled) {
        host_say("interrupted, so not starting it after all" HOW_TO_GO_ON);
        return;
    }
    host_hang_up(agent->host); /* frees the ticket */
    host_release_exits(agent->host);
    /* An srun may outlast the wait for its tasks. A standalone run's machine is cleared anyway. */
    child_end(agent, agent->setup.role == AS_SRUN ? end_child(agent) : agent->child.status, now);
    host_rerun(agent->host, ticket);
}

void exit_on_order(struct agent *agent, const struct message *order, msec_t now)
{
    if (*message_field(order, 0))
        rerun(agent, message_field(order, 0), now);
    if (order->b)
        pause_end_ancestors(agent);
    exit_with(agent, (int)order->a);
}

/* In a stop we stay, or srun -K would kill the slower tasks in the middle of their save. */
static bool step_may_end(const struct agent *agent)
{
    if (agent->pause.state == PAUSE_ENDED)
        return agent->pause.tick == NEVER;
    return agent->pause.state == PAUSE_NONE && !term_is_held(agent);
}

/* A task that was stopped must not leave its job COMPLETED, nor its script go on as after a
 * success. */
static bool would_look_finished(const struct agent *agent)
{
    bool was_stopped = agent->uplink.ends_job && agent->pause.state == PAUSE_ENDED;
    bool had_stray = agent->term.strayed || agent->signals.told_to_stop;
    return (was_stopped || had_stray) && agent->child.status == 0;
}

void exit_if_done(struct agent *agent)
{
    if (!agent->child.ended || agent->child.linger_until != NEVER)
        return;
    if (!agent_leads(agent)) {
        if (step_may_end(agent))
            exit_with(agent, would_look_finished(agent) ? EXIT_UNFINISHED : -1);
    } else if (agent->uplink.state == UPLINK_GONE && agent->pause.state != PAUSE_DRAINING) {
        bool unfinished = agent->pause.state == PAUSE_ENDED || would_look_finished(agent);
        exit_with(agent, unfinished ? EXIT_UNFINISHED : -1);
    } else if (agent->uplink.state == UPLINK_IDLE || agent->child.waits) {
        exit_with(agent, -1);
    }
}
