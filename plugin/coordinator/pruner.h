/* Prunes the job's folders in a worker of its own, so that no rank waits for it. */
#ifndef COORDINATOR_PRUNER_H
#define COORDINATOR_PRUNER_H

#include <stdbool.h>

/* From the worker that has the stores: after a commit, and once more if the job is over. */
void pruner_start(unsigned folder, bool job_is_over);

/* From that worker, when a save has not fitted: what the attempt resumed from may go after all. */
void pruner_make_room(unsigned folder);

/* Has `autoresume prune` answered, if it is asking. May block. */
void pruner_look_for_questions(void);

#endif
