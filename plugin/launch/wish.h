/* Asking for the next attempt's time limit: the submitted one again, after backfill has cut it, and
 * what --auto-resume-fill has worked out.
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
/* And for fill_parse, if the job was submitted to take holes. */
#define LAUNCH_FILL "fill"
/* For the preflight: the job has a --time-min of its own. For a job that takes holes, the
 * preflight's answer has a second line with LAUNCH_FILL, and may have a third with the first
 * attempt's --time-min. */
#define LAUNCH_TIME_MIN "time-min"

/* In minutes. There is a wish only if `wanted` is the longer, or there is a `least`. */
struct wish {
    uint32_t given;
    uint32_t wanted;
    uint32_t least; /* the --time-min, or 0 to leave it */
};

#endif
