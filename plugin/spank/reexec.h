/* Puts an agent above an srun that may already have threads. */
#ifndef SPANK_REEXEC_H
#define SPANK_REEXEC_H

#include "spank/plugin.h"

/* As launch_agent. If the fork has cost srun its threads, it starts again and this never returns.
 */
int reexec_launch_agent(struct launch *launch);

/* In an srun that has so started again: the channel to its agent. Otherwise -1. */
int reexec_channel(void);

#endif
