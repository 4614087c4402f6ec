/* The two things that we have scancel do. */
#ifndef CLI_LOOKUP_SCANCEL_H
#define CLI_LOOKUP_SCANCEL_H

#include "cli/lookup/run_state.h"

/* Has a running job look for requests now. It looks by itself too, so a failure only delays it. */
int scancel_ring(const struct run *run);

/* Cancels a job, or an array's waiting tasks, but none that has work to lose. */
int scancel_waiting(const struct queue_job *job, struct fault *fault);

#endif
