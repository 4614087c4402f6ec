/* Asks the job's nodes which checkpoints their processes are using. */
#ifndef COORDINATOR_IN_USE_H
#define COORDINATOR_IN_USE_H

#include "coordinator/core/attempt.h"
#include "process/readers.h"

/* For one worker. Waits for every node that has an agent, or sets `incomplete`. */
void in_use_ask(struct readers *readers);

/* These are for the main thread. */
void in_use_take(uint32_t id, const struct message *message);
void in_use_welcome(uint32_t id);
void in_use_turn(void);

#endif
