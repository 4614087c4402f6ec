/* When a group votes, and what follows when it agrees. */
#ifndef CORE_RULES_VOTE_H
#define CORE_RULES_VOTE_H

#include "coordinator/core/queries/now.h"

void on_step(struct attempt *a, struct folder *f, struct rank *rank, const struct message *report);
void on_arrive(struct attempt *a, struct folder *f, struct rank *rank,
               const struct message *arrival);
void on_busy(struct attempt *a, struct folder *f, const struct message *stretch);
void vote_rule(struct attempt *a, struct folder *f);

#endif
