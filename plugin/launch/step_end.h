/* What an srun does last. */
#ifndef LAUNCH_STEP_END_H
#define LAUNCH_STEP_END_H

#include <stdbool.h>

/* Returns once whoever started the srun may see it end. No exit code tells a step that has lost a
 * node from one that has failed or finished, so the coordinator finds out, and if need be has the
 * script paused first. With no agent above, it returns at once. */
void step_end_await(bool failed);

/* In its place, for a step whose tasks could get no agents: has the job ended as unfinished. */
void step_end_give_up(void);

#endif
