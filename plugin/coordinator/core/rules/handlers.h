/* When the checkpoint signal's handlers are counted, and what a count changes. */
#ifndef CORE_RULES_HANDLERS_H
#define CORE_RULES_HANDLERS_H

#include "coordinator/core/queries/now.h"

void on_done(struct attempt *a, struct agent *agent, const struct message *done);
void idle_count_rule(struct attempt *a);
void stop_count_rule(struct attempt *a);

#endif
