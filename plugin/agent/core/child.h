/* The task, script or command that the agent is the parent of. */
#ifndef AGENT_CORE_CHILD_H
#define AGENT_CORE_CHILD_H

#include "agent/core/host.h"

struct agent;

struct child {
    bool waits;  /* for its variables, so nothing of the user's has run */
    bool parted; /* it has a process group of its own */
    bool ended;
    int status;
    msec_t linger_until; /* for a SIGTERM that is on its way to us too; or NEVER */
};

void child_release(struct agent *agent, const struct message *start);
void child_waits_no_more(struct agent *agent);
void child_part(struct agent *agent);
void child_signal(const struct agent *agent, int signal);
void child_end(struct agent *agent, int status, msec_t now);
void child_report_end(const struct agent *agent);
void child_tick(struct agent *agent, msec_t now);

#endif
