/* An srun may exit once it is known that its step has not lost a node. */
#ifndef CORE_RULES_STEP_END_H
#define CORE_RULES_STEP_END_H

#include "coordinator/core/queries/state.h"

void on_step_ended(struct attempt *a, struct client *client, bool failed);
void step_end_rule(struct attempt *a);

#endif
