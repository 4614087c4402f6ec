/* One run of the command of --auto-resume-notify. */
#ifndef COORDINATOR_NOTICE_H
#define COORDINATOR_NOTICE_H

#include "coordinator/coordinator.h"

#define NOTICE_PATIENCE (30 * SECOND)

#define NOTICE_STUCK "stuck"
#define NOTICE_ENDED "ended"

struct notice {
    const char *event;
    char ending[STATUS_WORD_MAX]; /* as the history has it; empty while the job runs */
    char reason[FAULT_MAX];
    int64_t step;       /* or -1 */
    int64_t saved_step; /* or -1 */
};

/* Blocks until the command has ended, or is killed at `*deadline`, which another thread may bring
 * forward. The log is told how it went. */
void notice_send(const struct notice *notice, const _Atomic msec_t *deadline, sayer *tell);

#endif
