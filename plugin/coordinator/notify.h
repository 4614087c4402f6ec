/* Picks the occasions on which the run needs its user, and has them told once of each. The command
 * runs in a worker of its own, so no save or requeue waits for it. */
#ifndef COORDINATOR_NOTIFY_H
#define COORDINATOR_NOTIFY_H

#include "coordinator/coordinator.h"

/* Takes each action as it is started. */
void notify_take_action(const struct action *action);

/* From any thread, before the status is written. */
void notify_take_status(const struct run_status *status);

/* As actions_await and actions_refuse. */
msec_t notify_await(void);
void notify_of_refusal(const char *why);

#endif
