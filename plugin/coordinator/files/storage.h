/* Waits for storage that is full or unwell, at an attempt's start. */
#ifndef COORDINATOR_FILES_STORAGE_H
#define COORDINATOR_FILES_STORAGE_H

#include "util/clock.h"
#include "util/fault.h"
#include "util/say.h"

/* Calls `work` until it succeeds, fails for good, or has failed for as long as a job with that time
 * `limit` can spare. Returns how often it failed before it succeeded, or -1. */
int storage_retry(int (*work)(void *context, struct fault *fault), void *context, msec_t limit,
                  sayer *tell, struct fault *fault);

#endif
