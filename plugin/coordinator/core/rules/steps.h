/* Follows a group's steps: when training began, its rate, and whether it hangs. */
#ifndef CORE_RULES_STEPS_H
#define CORE_RULES_STEPS_H

#include "coordinator/core/queries/now.h"

void hang_rule(struct attempt *a, struct folder *f);
void pace_rule(struct attempt *a, struct folder *f);

#endif
