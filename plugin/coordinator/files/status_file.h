/* What the coordinator tells, and is told by, those outside the job. All but status_file_open may
 * block.
 */
#ifndef COORDINATOR_FILES_STATUS_FILE_H
#define COORDINATOR_FILES_STATUS_FILE_H

#include "cluster/cluster.h"
#include "store/store.h"

/* status_file.c: the status file, the mailbox and the index of jobs */

void status_file_open(const struct job_record *job);
const struct whereabouts *desk_whereabouts(void);

/* Writes the status. Returns the number of requests found. */
int status_file_write(const struct progress *progress, struct request found[REQUESTS_MAX]);

/* log_growth.c */

/* When the job's log was last seen to have grown, by the clock of `now`; 0 if it is no file. */
msec_t log_grown_at(msec_t now);

/* event_log.c: the run's history, and the system's log */

/* Once the job has its folder: concludes an attempt before this one that could not. */
void event_log_open(void);
void event_log_record(const char *dir, const char *event, int64_t step, const char *detail);
void event_log_commit(const char *dir, const struct action *commit, msec_t length, int64_t bytes);
void event_log_conclude(const struct conclusion *conclusion, const char *detail);
void event_log_syslog(const struct conclusion *conclusion, const char *detail);

#endif
