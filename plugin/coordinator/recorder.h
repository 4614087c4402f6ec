/* Records what the attempt was started from, and tells what has changed since the one before. All
 * of it is done in a worker of its own, once the script has been let run. */
#ifndef COORDINATOR_RECORDER_H
#define COORDINATOR_RECORDER_H

#include "coordinator/coordinator.h"

/* Takes each action as it is started. */
void recorder_take_action(const struct action *action);

/* As actions_await. */
msec_t recorder_await(void);

#endif
