/* The digests of a checkpoint's files: added to its manifest after the commit, and checked before
 * it is offered. Only the coordinator and the command link this, since it needs xxHash. */
#ifndef STORE_DIGESTS_H
#define STORE_DIGESTS_H

#include "store/store.h"

/* For how long a checkpoint is read before it is offered or relied on. */
#define DIGESTS_CHECK_BUDGET MINUTE

/* In bytes. */
struct digests_tally {
    int64_t total;
    int64_t covered; /* by digests */
    int64_t checked;
};

/* Records what has no digest yet in `checkpoint`, which is in the run's folder `dir`. If `pause`
 * says so, it records what it has, and a later call goes on. A checkpoint that is gone is no
 * failure. */
int digests_record(const char *dir, const char *checkpoint, bool (*pause)(void),
                   struct digests_tally *tally, struct fault *fault);

/* Reads until `until` at most, and answers as a store_check does. With no manifest that we can
 * read, the tally is zero. */
int digests_check(const char *checkpoint, msec_t until, struct digests_tally *tally,
                  char reason[REASON_SIZE]);

#endif
