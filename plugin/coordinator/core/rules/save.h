/* When a save is committed, and whether its ranks then stop. */
#ifndef CORE_RULES_SAVE_H
#define CORE_RULES_SAVE_H

#include "coordinator/core/queries/now.h"

void on_begin(struct attempt *a, struct folder *f, struct rank *rank,
              const struct message *request);
/* EVENT_BEGUN or EVENT_COMMITTED. */
void on_stored(struct attempt *a, struct folder *f, const struct event *event);
void save_rule(struct attempt *a, struct folder *f);

#endif
