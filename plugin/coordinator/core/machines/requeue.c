#include "coordinator/core/machines/requeue.h"

#define RETRY_MAX (8 * SECOND)

void requeue_enter(struct requeue *requeue, enum requeue_state state)
{
    requeue->state = state;
    requeue->ours |= state == REQUEUE_SENT;
}

void requeue_want(struct requeue *requeue, struct out *out, const struct plan *plan)
{
    if (requeue->state != REQUEUE_NONE || plan->resume_by != RESUME_BY_REQUEUE)
        return;
    requeue->state = REQUEUE_WANTED;
    out_note_move(out);
}

/* Jobs that share a deadline must not all come back to the controller at once. */
void requeue_back_off(struct requeue *requeue, struct out *out, const char *why)
{
    if (requeue->failures == 0)
        tell(out, "the requeue did not go through (%s); trying again until it does", why);
    msec_t gap = clock_earlier(RETRY_MAX, SECOND << clock_earlier(requeue->failures++, 8));
    requeue->not_before = out->now + gap / 2 + jitter(out, gap / 2);
}

void requeue_hurry(struct requeue *requeue)
{
    requeue->not_before = 0;
}
