/* Outside any job, the lead agent does what Slurm would. */
#ifndef AGENT_CORE_STANDALONE_H
#define AGENT_CORE_STANDALONE_H

#include "agent/core/host.h"

struct agent;

enum standalone_state {
    STANDALONE_IN_TIME,
    STANDALONE_TIMED_OUT
};

struct standalone {
    enum standalone_state state;
    msec_t due; /* the SIGTERM at the limit, and then the SIGKILL; NEVER in a job */
    msec_t kill_wait;
    bool cancelled;
    int cancelled_by; /* a signal, or 0 */
};

void standalone_start(struct agent *agent, msec_t end, msec_t kill_wait);
void standalone_interrupt(struct agent *agent, int signal);
void standalone_suspend(struct agent *agent, int signal);

/* Returns the status that the child's end is to count as. */
int standalone_note_end(struct agent *agent, int status, msec_t now);
bool standalone_has_cut_short(const struct agent *agent);
msec_t standalone_wake(const struct agent *agent);
void standalone_tick(struct agent *agent, msec_t now);

#endif
