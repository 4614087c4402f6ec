/* Which folder a rank's dir= means: that of its job or stage, or one of its own below that.
 *
 * A dir= that was seen before gets its run back, and a new one is a new run. But some programs make
 * up another name at each start. So a name that differs only by a date takes up the one run of that
 * kind, if that was interrupted. Where a new name could as well be either, the job ends. */
#ifndef CORE_RULES_CLAIMS_H
#define CORE_RULES_CLAIMS_H

#include "coordinator/core/queries/now.h"

/* The folder for a rank that attaches, which may still be opening; NULL if it gets none. */
struct folder *claims_choose(struct attempt *a, struct folder *base, struct client *client,
                             const struct message *request);
/* Keeps a folder that has no claim for its ranks, if they were seen to name no dir=. Those that
 * rejoin do not say, and their claim may have been lost with the coordinator. */
void claims_take_unnamed(struct attempt *a, struct folder *f);
/* The one that a coordinator before us gave it, or NULL. */
struct folder *claims_reopen(struct attempt *a, struct folder *base, const char *name);
/* `dir` is "" for a rank that names none, and NULL for one that rejoins. */
void claims_take_rank(struct attempt *a, struct folder *f, struct rank *rank, const char *dir);

#endif
