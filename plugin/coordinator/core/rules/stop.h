/* Takes a stop from its cause to the verdict, by whichever way it goes. */
#ifndef CORE_RULES_STOP_H
#define CORE_RULES_STOP_H

#include "coordinator/core/queries/now.h"

void stop_rule(struct attempt *a);

#endif
