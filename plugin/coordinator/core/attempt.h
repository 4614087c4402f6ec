/* The coordinator's decisions for one attempt, as a pure state machine: events and the time go in,
 * actions come out. It touches no socket, file, clock or Slurm call, so tests can drive it. */
#ifndef CORE_ATTEMPT_H
#define CORE_ATTEMPT_H

#include "coordinator/core/types/action.h"
#include "coordinator/core/types/event.h"
#include "coordinator/core/types/plan.h"

struct attempt;

/* The plan must outlive the attempt. */
struct attempt *attempt_create(const struct plan *plan, const struct job_view *job, msec_t now,
                               attempt_sink *sink, void *context);
void attempt_destroy(struct attempt *attempt);

/* Returns when the attempt next wants EVENT_TIME, or NEVER. */
msec_t attempt_next(struct attempt *attempt, const struct event *event, msec_t now);

bool attempt_has_ranks(const struct attempt *attempt);

#endif
