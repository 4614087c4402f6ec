/* Asking for a job's submitted time limit again, after backfill has cut it under --time-min.
 *
 * Slurm keeps the cut limit across a requeue. The job's user may raise it only while the job waits,
 * and until the job has finished completing, Slurm writes the new limit (and the job's whole list
 * of partitions) into the ended attempt's accounting row. By then none of the job's processes is
 * left. So the coordinator leaves a wish with slurmstepd, which on its way out starts a program to
 * wait for that moment. */
#ifndef LAUNCH_WISH_H
#define LAUNCH_WISH_H

#include <stdint.h>

#define PROGRAM_LIMIT "autoresume-limit"

/* For a batch script's coordinator: the descriptor of a file in memory that holds the wish. */
#define LAUNCH_WISH "wish"

/* In minutes. There is a wish only if `wanted` is the longer. */
struct wish {
    uint32_t given;
    uint32_t wanted;
};

#endif
