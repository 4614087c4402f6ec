/* Finds out that Slurm has gone on without this attempt, as when it took the node for dead. From
 * any thread. */
#ifndef COORDINATOR_SUPERSEDED_H
#define COORDINATOR_SUPERSEDED_H

#include "cluster/cluster.h"

/* Each returns whether a later attempt has begun. That stays so. */
bool superseded_is_known(void);
bool superseded_by_record(const struct job_record *record);
bool superseded_in_folder(void);
/* For when Slurm does not know the job any more. */
void superseded_by_absence(void);

/* Whether our exit could cancel the job: Slurm takes a batch script's end for that of the job while
 * the job waits to start again. If so, the Slurm worker waits until it could not. */
bool superseded_must_stay(void);

#endif
