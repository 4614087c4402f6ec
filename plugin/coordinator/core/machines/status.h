/* When the status is written. No decision rests on what it says. */
#ifndef CORE_MACHINES_STATUS_H
#define CORE_MACHINES_STATUS_H

#include "coordinator/core/base/out.h"

enum status_state {
    STATUS_IDLE,
    STATUS_WRITING, /* one at a time, so that none pile up behind a file system that blocks */
    STATUS_FINAL
};

struct status {
    enum status_state state;
    struct progress last;
    bool stuck; /* as `last` showed it */
    msec_t written_at;
    bool rung; /* an agent got SIGCONT, so a request may be waiting */
};

/* Writes it soon if it is news, and otherwise when a refresh is due. */
void status_offer(struct status *status, struct out *out, const struct progress *progress);
void status_note_written(struct status *status);
void status_ring(struct status *status);
void status_end(struct status *status);

#endif
