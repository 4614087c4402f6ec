/* Whether the job may have a further attempt. */
#ifndef CORE_QUERIES_RESUME_H
#define CORE_QUERIES_RESUME_H

#include "coordinator/core/queries/now.h"

#define STALLED "two attempts in a row made no progress"
#define GONE                                                                                       \
    "its checkpoints are gone, and it would start from nothing. Put them back, on storage that "   \
    "all nodes share, or submit it again to start over"

bool resume_is_listed(const struct attempt *a, enum reason cause);
/* Why there would be none after an attempt that made progress, or NULL. */
const char *resume_obstacle(const struct attempt *a, enum reason cause);
/* For status: how many resumes may follow a time limit, or -1 if there is no telling. */
int64_t resume_count_left(const struct attempt *a);
/* For status: what is left of the site's limit on a job's total time, or 0 if it has none. */
msec_t resume_time_left(const struct attempt *a);
/* At a start: the user has asked for a stop, and the job has not ended since. */
bool stop_still_holds(const struct attempt *a);
/* Why this attempt, which Slurm has started, should not have been; or NULL. */
const char *resume_obstacle_at_start(const struct attempt *a);
/* An attempt that others cut short has not shown that the run is stuck. */
bool had_its_chance(const struct attempt *a);
const char *command_to_go_on(const struct attempt *a);

#endif
