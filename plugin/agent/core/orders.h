/* What the coordinator says. */
#ifndef AGENT_CORE_ORDERS_H
#define AGENT_CORE_ORDERS_H

#include "agent/core/agent.h"

void orders_hear(struct agent *agent, const struct message *message, msec_t now);

#endif
