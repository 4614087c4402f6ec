/* The signals that the agent gets. */
#ifndef AGENT_CORE_SIGNALS_H
#define AGENT_CORE_SIGNALS_H

#include "agent/core/host.h"

struct agent;

struct signals {
    msec_t interrupted_at; /* by the terminal; or 0 */
    bool told_to_stop;     /* by a SIGINT from outside, after which exit code 0 proves nothing */
};

enum sender {
    SENDER_TERMINAL, /* it signals its whole process group */
    SENDER_HANG_UP,  /* except that this goes to a session's leader alone */
    SENDER_GROUP,    /* the agent, its child, or a program that signals its own group */
    SENDER_PARENT,
    SENDER_OTHER
};

struct caught_signal {
    int number;
    enum sender sender;
    bool ignored; /* as by nohup */
};

void signals_take(struct agent *agent, struct caught_signal signal, msec_t now);

void signals_report(const struct agent *agent);

/* One that was sent to the process group that the script has left. */
void signals_take_for_group(struct agent *agent, int signal);

#endif
