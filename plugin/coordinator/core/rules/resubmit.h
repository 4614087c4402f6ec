/* A script that submits itself again. One interruption gives one continuation, and a cancelled or
 * stopped run gives none. */
#ifndef CORE_RULES_RESUBMIT_H
#define CORE_RULES_RESUBMIT_H

#include "coordinator/core/queries/now.h"

void on_resubmit(struct attempt *a, struct client *client);
void resubmit_rule(struct attempt *a);

#endif
