/* Forwards each signal to the child once, and holds those that ask for a decision. Runs as the
 * job's user. */
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/agent.h"

int signals_open(struct agent *agent)
{
    sigset_t set;
    sigfillset(&set);
    /* An ignored SIGCHLD would leave no status to pass on. */
    signal(SIGCHLD, SIG_DFL);
    if (agent->role == AS_SRUN) /* Ctrl-Z must stop us too, or the user's shell would wait on */
        sigdelset(&set, SIGTSTP);
    sigprocmask(SIG_SETMASK, &set, NULL);
    agent->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return agent->signals < 0 ? -1 : 0;
}

/* scancel --batch signals our process, and scancel --full our process group, where the checkpoint
 * signal would kill the script. So the script gets a group of its own, which we join, and only the
 * coordinator stays in the first: what it gets was meant for the group, and what we get was not. */
void signals_part_groups(struct agent *agent)
{
    agent->parted = setpgid(agent->child, agent->child) == 0;
    signals_join_script_group(agent);
}

void signals_join_script_group(const struct agent *agent)
{
    if (agent->parted)
        setpgid(0, agent->child);
}

void signals_leave_script_group(const struct agent *agent)
{
    if (agent->parted)
        setpgid(0, 0);
}

/* All that slurmstepd sends a batch step through its process tracker. */
static bool is_trackers(int signal)
{
    return signal == SIGTERM || signal == SIGCONT || signal == SIGTSTP;
}

/* A script with no job control runs us in the same group as the `kill` that it aims at us. */
static bool is_in_command(const struct agent *agent, pid_t pid)
{
    struct process process = { .parent_pid = pid };
    while (agent->by_command && process.parent_pid != getpid()) {
        if (process_read(process.parent_pid, &process) < 0)
            return false;
    }
    return true;
}

static bool reached_child(const struct agent *agent, const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    /* A terminal signals its whole process group. Only a hang-up goes to the leader alone. */
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo != SIGHUP || getsid(0) != getpid();
    /* Our own SIGPIPE, the child signalling its parent, or a program signalling its group. */
    if (sender == getpid() || sender == agent->child ||
        (sender > 0 && sender != getppid() && getpgid(sender) == getpgrp() &&
         is_in_command(agent, sender)))
        return true;
    if (agent->role == AS_SRUN || !agent->signals_reach_all || sender != getppid())
        return false;
    return agent->role == AS_STEP || is_trackers((int)info->ssi_signo);
}

static void forward(const struct agent *agent, int signal)
{
    if (!agent->child_ended)
        kill(agent->child, signal);
}

void signals_settle_term(struct agent *agent, bool pass)
{
    if (!agent->holds_term)
        return;
    agent->holds_term = false;
    agent->passed_term |= pass;
    /* Before the shells wake, so that none of them starts its next line. */
    if (pass && !agent->child_got_term && agent->term_for_group)
        killpg(agent->child, SIGTERM);
    else if (pass && !agent->child_got_term)
        forward(agent, SIGTERM);
    agent->child_got_term = agent->term_for_group = false;
    if (agent->stop.state == PAUSE_NONE)
        shells_release(agent);
}

void signals_hold_term(struct agent *agent, bool reached)
{
    if (agent->channel >= 0 && (agent->role == AS_BATCH || agent->by_command)) { /* not begun */
        forward(agent, SIGTERM);
        return;
    }
    if (agent->stop.state == PAUSE_ENDED) /* the shells have had theirs */
        return;
    agent->disturbed_at = process_clock();
    agent->holds_term = true;
    agent->child_got_term = reached;
    if (agent->uplink.state == UPLINK_GONE || agent->uplink.state == UPLINK_IDLE) {
        signals_settle_term(agent, true);
        return;
    }
    if (!reached)
        shells_pause(agent, 0);
    uplink_send(agent, (struct message){ .type = MSG_TERMED, .a = reached });
}

/* Not one that nohup has set to be ignored, nor the checkpoint signal from outside. */
static void note_interrupt(struct agent *agent, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    struct sigaction action;
    if ((signal != SIGINT && signal != SIGHUP && signal != SIGQUIT && signal != SIGTERM) ||
        (signal == agent->checkpoint_signal && info->ssi_code != SI_KERNEL) ||
        (sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN))
        return;
    if (signal != SIGTERM)
        agent->interrupted_at = clock_now();
    warden_interrupt(agent, signal);
}

static void take(struct agent *agent, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    bool reached = reached_child(agent, info);
    note_interrupt(agent, info);
    if (signal == SIGCONT)
        uplink_send(agent, (struct message){ .type = MSG_WOKEN });

    if (signal == SIGTERM) {
        signals_hold_term(agent, reached);
    } else if (signal == SIGCONT && agent->stop.shells.count > 0) {
        /* Below a shell we cannot tell whether it was sent to the whole group. */
        if (reached || agent->by_command)
            set_signal(&agent->stop.shells, SIGSTOP);
    } else if (signal == agent->checkpoint_signal && agent->uplink.state != UPLINK_GONE &&
               info->ssi_code != SI_KERNEL) {
        agent->delivered = reached && (pid_t)info->ssi_pid == getppid();
        uplink_send(agent, (struct message){ .type = MSG_ASKED });
    } else if (!reached) {
        forward(agent, signal);
    }
    if (agent->role == AS_LOCAL && (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU))
        warden_suspend(agent, signal);
}

void signals_take_for_group(struct agent *agent, int signal)
{
    /* A tracker that signals every process has sent these to the script, and to us. */
    bool tracked = agent->signals_reach_all && is_trackers(signal);
    if (!agent->parted || (tracked && (signal != SIGTERM || agent->holds_term)))
        return;
    if (signal == SIGTERM) {
        agent->term_for_group = true;
        signals_hold_term(agent, false);
    } else if (signal == agent->checkpoint_signal) {
        uplink_send(agent, (struct message){ .type = MSG_ASKED });
    } else if (signal != SIGCONT || agent->stop.shells.count == 0) {
        killpg(agent->child, signal);
    }
}

void signals_serve(struct agent *agent)
{
    struct signalfd_siginfo info;
    bool reap = false;
    while (read(agent->signals, &info, sizeof info) == sizeof info) {
        if (info.ssi_signo == SIGCHLD)
            reap = true;
        else
            take(agent, &info);
    }
    if (reap)
        life_reap(agent);
}
