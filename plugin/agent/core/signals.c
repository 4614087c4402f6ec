/* Forwards each signal to the child once, and holds those that ask for a decision. */
#include <signal.h>

#include "agent/core/agent.h"

/* All that slurmstepd sends a batch step through its process tracker. */
static bool is_trackers(int signal)
{
    return signal == SIGTERM || signal == SIGCONT || signal == SIGTSTP;
}

static bool is_interrupt(int signal)
{
    return signal == SIGINT || signal == SIGHUP || signal == SIGQUIT || signal == SIGTERM;
}

static bool reached_child(const struct agent *agent, struct caught_signal signal)
{
    if (signal.sender != SENDER_PARENT)
        return signal.sender == SENDER_TERMINAL || signal.sender == SENDER_GROUP;
    if (agent->setup.role == AS_SRUN || !agent->uplink.signals_reach_all)
        return false;
    return agent->setup.role == AS_STEP || is_trackers(signal.number);
}

static bool asks_for_checkpoint(const struct agent *agent, struct caught_signal signal)
{
    bool from_kernel = signal.sender == SENDER_TERMINAL || signal.sender == SENDER_HANG_UP;
    return signal.number == agent->handlers.signal && !from_kernel;
}

void signals_report(const struct agent *agent)
{
    if (agent->signals.told_to_stop)
        uplink_send(agent, (struct message){ .type = MSG_INTERRUPTED });
}

/* Of the other interrupts, SIGTERM is held, and SIGHUP and SIGQUIT often ask for something else. */
static void note_order_to_stop(struct agent *agent, int signal)
{
    bool is_slurms = agent->setup.role == AS_BATCH || agent->setup.role == AS_STEP;
    if (signal != SIGINT || !is_slurms)
        return;
    agent->signals.told_to_stop = true;
    signals_report(agent);
}

static void note_interrupt(struct agent *agent, struct caught_signal signal, msec_t now)
{
    if (!is_interrupt(signal.number) || signal.ignored || asks_for_checkpoint(agent, signal))
        return;
    if (signal.number != SIGTERM)
        agent->signals.interrupted_at = now;
    if (signal.sender == SENDER_PARENT || signal.sender == SENDER_OTHER)
        note_order_to_stop(agent, signal.number);
    standalone_interrupt(agent, signal.number);
}

static bool would_wake_shells(const struct agent *agent, int signal)
{
    return signal == SIGCONT && agent->pause.shells.count > 0;
}

void signals_take(struct agent *agent, struct caught_signal signal, msec_t now)
{
    bool reached = reached_child(agent, signal);
    note_interrupt(agent, signal, now);
    if (signal.number == SIGCONT || signal.number == SIGCHLD)
        uplink_send(agent, (struct message){ .type = MSG_WOKEN });
    if (signal.number == SIGCHLD) /* the command's ring, which is for us alone */
        return;

    if (signal.number == SIGTERM) {
        term_hold(agent, reached ? TERM_HIT : TERM_HELD, false);
    } else if (would_wake_shells(agent, signal.number)) {
        /* Below a shell we cannot tell whether it was sent to the whole group. */
        if (reached || agent->setup.by_command)
            pause_again(agent);
    } else if (asks_for_checkpoint(agent, signal) && agent->uplink.state != UPLINK_GONE) {
        handlers_note_delivery(agent, reached && signal.sender == SENDER_PARENT);
        uplink_send(agent, (struct message){ .type = MSG_ASKED });
    } else if (!reached) {
        child_signal(agent, signal.number);
    }
    standalone_suspend(agent, signal.number);
}

void signals_take_for_group(struct agent *agent, int signal)
{
    /* A tracker that signals every process has sent these to the script, and to us. */
    bool tracked = agent->uplink.signals_reach_all && is_trackers(signal);
    bool is_new_term = signal == SIGTERM && !term_is_held(agent);
    if (!agent->child.parted || (tracked && !is_new_term))
        return;
    if (signal == SIGTERM) {
        term_hold(agent, TERM_HELD, true);
    } else if (signal == agent->handlers.signal) {
        uplink_send(agent, (struct message){ .type = MSG_ASKED });
    } else if (!would_wake_shells(agent, signal)) {
        note_order_to_stop(agent, signal);
        host_signal(agent->host, -agent->setup.child, signal);
    }
}
