/* Putting the job back in the queue. */
#ifndef CORE_MACHINES_REQUEUE_H
#define CORE_MACHINES_REQUEUE_H

#include "coordinator/core/base/out.h"
#include "coordinator/core/types/plan.h"

enum requeue_state {
    REQUEUE_NONE,
    REQUEUE_WANTED,
    REQUEUE_SENT,
    REQUEUE_DONE /* by us, or by anybody */
};

struct requeue {
    enum requeue_state state;
    bool ours;
    msec_t not_before;
    unsigned failures;
};

void requeue_enter(struct requeue *requeue, enum requeue_state state);
/* Does nothing for a job that resumes in another way. */
void requeue_want(struct requeue *requeue, struct out *out, const struct plan *plan);
void requeue_back_off(struct requeue *requeue, struct out *out, const char *why);
void requeue_hurry(struct requeue *requeue);

#endif
