/* The coordinator's part in wish.h: which limit the job's next attempt should have. */
#ifndef COORDINATOR_TIME_LIMIT_H
#define COORDINATOR_TIME_LIMIT_H

#include "cluster/cluster.h"

/* With the job as the attempt found it, before there are any workers. */
void time_limit_begin(const struct job_record *job);

/* In the files worker, once the job has its folder. */
void time_limit_open(void);

/* From any thread, with each later view of the job. */
void time_limit_notice(const struct job_record *job);

/* From any thread, before a requeue. */
void time_limit_ask(struct next_limits next);

#endif
