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

static bool reached_child(const struct agent *agent, const struct signalfd_siginfo *info)
{
    pid_t sender = (pid_t)info->ssi_pid;
    /* A terminal signals its whole process group. Only a hang-up goes to the leader alone. */
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo != SIGHUP || getsid(0) != getpid();
    /* Our own SIGPIPE, the child signalling its parent, or a program signalling its group. */
    if (sender == getpid() || sender == agent->child ||
        (sender > 0 && sender != getppid() && getpgid(sender) == getpgrp()))
        return true;
    if (agent->role == AS_SRUN || !agent->signals_reach_all || sender != getppid())
        return false;
    /* All that slurmstepd sends a batch step through its process tracker are these. */
    return agent->role == AS_STEP || info->ssi_signo == SIGTERM || info->ssi_signo == SIGCONT ||
           info->ssi_signo == SIGTSTP;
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
    if (pass && !agent->child_got_term)
        forward(agent, SIGTERM);
    agent->child_got_term = false;
    if (agent->stop.state == PAUSE_NONE)
        shells_release(agent);
}

static void hold_term(struct agent *agent, bool reached)
{
    if (agent->channel >= 0 && agent->role == AS_BATCH) { /* the script has not begun */
        forward(agent, SIGTERM);
        return;
    }
    if (agent->stop.state == PAUSE_ENDED) /* the shells have had theirs */
        return;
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

static void take(struct agent *agent, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    bool reached = reached_child(agent, info);
    if (signal == SIGINT || signal == SIGHUP || signal == SIGQUIT)
        agent->interrupted_at = clock_now();
    if (signal == SIGCONT)
        uplink_send(agent, (struct message){ .type = MSG_WOKEN });

    if (signal == SIGTERM) {
        hold_term(agent, reached);
    } else if (signal == SIGCONT && agent->stop.shells.count > 0) {
        if (reached)
            set_signal(&agent->stop.shells, SIGSTOP);
    } else if (signal == agent->checkpoint_signal && agent->uplink.state != UPLINK_GONE &&
               info->ssi_code != SI_KERNEL) {
        agent->delivered = reached && (pid_t)info->ssi_pid == getppid();
        uplink_send(agent, (struct message){ .type = MSG_ASKED });
    } else if (!reached) {
        forward(agent, signal);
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
