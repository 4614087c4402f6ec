/* The job of a run's last `autoresume resume`, which the folder does not know until it starts. */
#ifndef CLI_LOOKUP_SUCCESSOR_H
#define CLI_LOOKUP_SUCCESSOR_H

#include <stdint.h>

#include "util/clock.h"
#include "util/fault.h"

#define SUCCESSOR_NOTE "resumed" /* in the user's private part */

struct successor {
    int64_t job; /* or 0 */
    msec_t noted;
};

struct successor successor_read(int note);
int successor_write(int note, int64_t job);

/* Of the caller's, in a run's folder. */
struct successor successor_of(const char *dir);

/* Asks Slurm. Returns 1, 0 or -1. */
int successor_lives(struct successor successor, struct fault *fault);

#endif
