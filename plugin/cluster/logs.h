/* Keeps an attempt's log from being overwritten by the next, in a job that the plugin has not set
 * to append: LOG becomes LOG.ATTEMPT. Whoever has it open writes on into that. */
#ifndef CLUSTER_LOGS_H
#define CLUSTER_LOGS_H

#include <stdbool.h>
#include <stdint.h>

/* Until this is called the others do nothing. Returns false if the job has no log to keep. */
bool logs_guard(uint32_t job, uint32_t attempt);

/* Does nothing for another job. Both wait for the file system only briefly, and keep errno. */
void logs_set_aside(uint32_t job);
void logs_put_back(void);

#endif
