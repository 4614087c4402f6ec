/* Agents that come and go. */
#ifndef CORE_RULES_GREETING_H
#define CORE_RULES_GREETING_H

#include "coordinator/core/queries/now.h"

void on_hello(struct attempt *a, uint32_t id, const struct message *hello);
void on_agent_lost(struct attempt *a, struct agent *agent, bool broken);
void welcome_agent(struct attempt *a, struct agent *agent);
/* Calls off a stop of a coordinator before us, unless we have taken it up. */
void release_stale_pause(struct attempt *a, const struct agent *agent);

#endif
