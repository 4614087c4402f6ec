/* The part of the health probe that calls the driver, and so may crash or never return. */
#ifndef GPU_PROBE_TRIAL_H
#define GPU_PROBE_TRIAL_H

#include <stdbool.h>

#include "gpu/result.h"

/* In memory that is shared with the process that waits. */
struct trial {
    int expected;     /* how many devices Slurm gave the step, or 0 */
    bool under_mps;   /* the driver is a client of a server, which has its own choice of devices */
    bool started;     /* cuInit has returned */
    char device[256]; /* "GPU 0 (NAME at BUS)", or "the CUDA driver" */
    char deed[64];    /* what it was last asked to do */
    msec_t since;     /* when */
    struct gpu_result found;
    _Atomic bool over;
};

/* Fills in the result. */
void trial_run(struct trial *trial);

#endif
