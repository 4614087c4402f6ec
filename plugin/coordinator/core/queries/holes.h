/* Which holes in the schedule a job takes, under --auto-resume-fill. */
#ifndef CORE_QUERIES_HOLES_H
#define CORE_QUERIES_HOLES_H

#include "coordinator/core/queries/now.h"

#define SPARED_PER_ATTEMPT 1000

struct hole_choice {
    struct next_limits next;
    char why[128];      /* for `least`, as a clause that follows "since" */
    int64_t steps_left; /* if there is a `limit` */
};

bool takes_holes(const struct attempt *a);
/* By how much of SPARED_PER_ATTEMPT this attempt's limit is short of the job's. */
int64_t holes_spared(const struct attempt *a);
/* If the attempt has made no progress, its hole may be to blame. That excuse serves once. */
bool hole_may_be_too_short(const struct attempt *a);
/* From Slurm's start to the first work; 0 if that was not seen, or the job takes no holes. */
msec_t holes_start_time(const struct attempt *a);
struct hole_choice holes_choose(const struct attempt *a);

#endif
