/* When to ask for the last checkpoint, and what to do when time is up. Slurm looks at limits only
 * every half minute, so the clock is our own. */
#ifndef CORE_RULES_DEADLINE_H
#define CORE_RULES_DEADLINE_H

#include "coordinator/core/queries/now.h"

void deadline_rule(struct attempt *a);

#endif
