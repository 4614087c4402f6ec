/* Finds a process's rank and world size. */
#ifndef CLIENT_IDENTITY_H
#define CLIENT_IDENTITY_H

#include <stdbool.h>

#include "autoresume.h"
#include "util/fault.h"

struct identity {
    int rank; /* -1: the agent knows, from the step that it belongs to */
    int world_size;
};

int identity_find(struct identity *identity, const struct autoresume_options *options,
                  bool has_agent, struct fault *fault);

#endif
