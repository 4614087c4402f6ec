/* The parts of calls that never block, for bindings that must release a lock before one that may.
 */
#ifndef CLIENT_QUICK_H
#define CLIENT_QUICK_H

#include "autoresume.h"

/* Publishes the step. Returns 0 if that is all there is to do; else call autoresume_poll. */
int autoresume_poll_quick(autoresume_t *run, int64_t step);

/* Whether autoresume_handoff would wait. */
int autoresume_handoff_waits(const autoresume_t *run);

#endif
