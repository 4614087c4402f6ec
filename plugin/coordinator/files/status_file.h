/* What the coordinator tells, and is told by, those outside the job. */
#ifndef COORDINATOR_FILES_STATUS_FILE_H
#define COORDINATOR_FILES_STATUS_FILE_H

#include "coordinator/files/folders.h"

/* Fills in `where`, and touches no file. */
void status_file_open(struct folders *folders, const struct job_record *job);

/* `now` is by the clock of `progress`. */
struct run_status status_file_describe(const struct folders *folders,
                                       const struct progress *progress, msec_t now);

/* Returns the number of requests found. */
int status_file_write(const struct folders *folders, const struct run_status *status,
                      struct request found[REQUESTS_MAX]);

/* log_growth.c: when the job's log was last seen to have grown, by the clock of `now`; 0 if it is
 * no file. */
msec_t log_grown_at(msec_t now);

#endif
