/* Writes the run's events, and each attempt's line in the system's log. All of it may block. */
#ifndef COORDINATOR_FILES_EVENT_LOG_H
#define COORDINATOR_FILES_EVENT_LOG_H

#include "coordinator/files/folders.h"

/* Concludes an attempt before this one that could not. `ending` is NULL if it is not known. */
void event_log_make_up(const struct folders *folders, const struct run_status *last,
                       const char *ending);

void event_log_record(const struct folders *folders, const char *dir, const char *event,
                      int64_t step, const char *detail);
void event_log_commit(const struct folders *folders, const char *dir, const struct commit *commit,
                      msec_t length, int64_t bytes);
void event_log_conclude(const struct folders *folders, const struct conclusion *conclusion,
                        const char *detail);
void event_log_syslog(const struct folders *folders, const struct conclusion *conclusion,
                      const char *detail);

#endif
