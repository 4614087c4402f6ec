/* Each of these asks for what is missing, if it has not yet, and returns whether that is in. */
#ifndef CORE_MOVES_AWAIT_H
#define CORE_MOVES_AWAIT_H

#include "coordinator/core/queries/now.h"

/* How long a program may take to end after its checkpoint; and if none was seen. */
#define LINGER (20 * SECOND)
#define UNSEEN_LINGER (5 * MINUTE)

bool await_job(struct attempt *a, msec_t since);
/* That the limit was looked at again just now, or Slurm has been waited for long enough. */
bool await_limit(struct attempt *a);
/* A look at every active folder, after `since`. */
bool await_looks(struct attempt *a, msec_t since);
bool await_looks_until(struct attempt *a, msec_t since, msec_t until);
/* Returns handler_count. */
int64_t await_handlers(struct attempt *a, msec_t since);
/* That time, and a moment for programs that have only just woken from a suspension. */
bool await_lingering(struct attempt *a, msec_t until);
/* Returns why a request of that time cannot be met, or NULL. It is known that no program has
 * attached or handles the signal. */
const char *await_dead_end(struct attempt *a, msec_t since);
bool await_nodes(struct attempt *a, bool after_crash);
bool await_gpus(struct attempt *a);

void look_at(struct attempt *a, struct folder *f);
/* The nearer `end` is, the sooner. */
void count_handlers_again(struct attempt *a, msec_t end);

#endif
