/* What the machines do as coordinators come and go. */
#ifndef AGENT_CORE_RECOVERY_H
#define AGENT_CORE_RECOVERY_H

#include "agent/core/agent.h"

/* Only a step has a `contact`. */
void recovery_start(struct agent *agent, const char *contact, msec_t now);
void recovery_take_welcome(struct agent *agent, const struct message *welcome);
void recovery_take_hang_up(struct agent *agent);
void recovery_abandon(struct agent *agent); /* goes on with no coordinator */
void recovery_tick(struct agent *agent, msec_t now);

#endif
