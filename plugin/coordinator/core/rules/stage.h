/* Whether a stage runs, and what follows when its command has ended. */
#ifndef CORE_RULES_STAGE_H
#define CORE_RULES_STAGE_H

#include "coordinator/core/queries/now.h"

void on_stage_open(struct attempt *a, struct client *client, const struct message *request);
void on_stage_rejoin(struct attempt *a, struct client *client, const struct message *rejoin);
void on_stage_ended(struct attempt *a, struct client *client, const struct message *request);
void stage_rule(struct attempt *a, struct folder *f);

#endif
