/* Ranks that attach, come back after a restart, and leave. */
#ifndef CORE_RULES_RANKS_H
#define CORE_RULES_RANKS_H

#include "coordinator/core/queries/now.h"

void on_attach(struct attempt *a, struct client *client, const struct message *request);
void on_rejoin(struct attempt *a, struct client *client, const struct message *rejoin);
/* For any client, which it frees. */
void on_give_up(struct attempt *a, const struct client *client, bool is_srun);
void on_left(struct attempt *a, struct client *client, int64_t last_step);
void group_rule(struct attempt *a, struct folder *f);

#endif
