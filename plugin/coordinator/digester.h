/* Records the digests of the job's checkpoints in a worker of its own, and checks them. */
#ifndef COORDINATOR_DIGESTER_H
#define COORDINATOR_DIGESTER_H

#include "store/store.h"

/* From any thread. The newest checkpoint goes first, even if an older one is under way. */
void digester_add(const char *dir, const char *checkpoint);

/* The attempt is ending, and can spare this long. If it is the `last` time that it waits, the
 * reading stops soon enough for what it has found to be recorded. */
void digester_allow(msec_t length, bool last);

/* After that: until when to wait for the digests, or 0 if there is nothing to wait for. */
msec_t digester_await(void);

/* A store_check, within a time budget. It tells the log what it has left unchecked. */
int digester_check(void *context, const char *checkpoint, char reason[REASON_SIZE]);

#endif
