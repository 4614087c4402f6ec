/* An action on its way through a worker, and the event that it becomes. */
#ifndef COORDINATOR_PENDING_H
#define COORDINATOR_PENDING_H

#include "coordinator/coordinator.h"
#include "store/request.h"

/* Holds its own copy of all that the action and the event point to. */
struct pending {
    const struct kind *kind;
    struct action action;
    struct event event;
    struct opening opening;
    struct memory memory;
    struct progress progress;
    struct conclusion conclusion;
    struct request requests[REQUESTS_MAX];
    msec_t asked_at;
    struct fault fault;
    size_t used;
    char texts[10 * PATH_MAX];
};

static inline void pending_conclude(struct pending *pending, int result)
{
    pending->event.error = result < 0 ? pending->fault.text : NULL;
}

#endif
