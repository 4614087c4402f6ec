/* The part of a poll that never blocks, for bindings that must release a lock before one that may.
 */
#ifndef CLIENT_QUICK_H
#define CLIENT_QUICK_H

#include "autoresume.h"

/* Publishes the step. Returns 0 if that is all there is to do; else call autoresume_poll. */
int autoresume_poll_quick(autoresume_t *run, int64_t step);

#endif
