/* The agent's own end. */
#ifndef AGENT_CORE_EXIT_H
#define AGENT_CORE_EXIT_H

#include "agent/core/agent.h"

/* `code` is an exit code, or -1 to end as the child did. */
_Noreturn void exit_with(struct agent *agent, int code);
_Noreturn void exit_on_order(struct agent *agent, const struct message *order, msec_t now);

/* Exits if the child has ended, and no order is to be waited for. */
void exit_if_done(struct agent *agent);

#endif
