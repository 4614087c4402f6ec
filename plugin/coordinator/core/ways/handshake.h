/* The way for programs that poll our library: a vote, a save, and then they end. */
#ifndef CORE_WAYS_HANDSHAKE_H
#define CORE_WAYS_HANDSHAKE_H

#include "coordinator/core/queries/now.h"

extern const struct way way_handshake;

/* Pauses the shells, if that is still to do. Returns whether the ranks may be told to stop. */
bool handshake_await_pause(struct attempt *a);
/* Ranks may attach during a stop by any way. */
void handshake_mind_groups(struct attempt *a);

#endif
