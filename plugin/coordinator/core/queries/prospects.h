/* Whether a request can still be met. */
#ifndef CORE_QUERIES_PROSPECTS_H
#define CORE_QUERIES_PROSPECTS_H

#include "coordinator/core/queries/now.h"

/* Why not, from some time on. */
struct dead_end {
    msec_t from; /* or NEVER */
    const char *why;
};

/* Why a request must be refused at once, or NULL. */
const char *hang_in_the_way(const struct attempt *a);

/* For a request that was taken at `since`: */
struct dead_end ranks_cannot_save(const struct attempt *a, msec_t since);
struct dead_end program_is_absent(const struct attempt *a, msec_t since);
/* This one holds only if no program has attached or handles the signal. */
struct dead_end nothing_is_saved(const struct attempt *a, msec_t since);
bool is_saved_since(const struct attempt *a, msec_t since);

#endif
