/* Answers brief glances from the rank's own page, where that is on this machine, so that its agent
 * can sleep. The core cannot tell who has answered. */
#ifndef COORDINATOR_PAGES_H
#define COORDINATOR_PAGES_H

#include <stdbool.h>

#include "coordinator/server.h"

/* As a server_handler. Returns whether the message was for us alone. */
bool pages_take(uint32_t agent, const struct message *message);

/* Returns whether we answer the order, so that it need not be sent. */
bool pages_intercept(uint32_t agent, const struct message *order);

/* Gives the answers that are owed. Returns whether there were any. */
bool pages_answer(server_handler *handler);

#endif
