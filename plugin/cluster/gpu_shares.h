/* How many GPUs a job has on which nodes. */
#ifndef CLUSTER_GPU_SHARES_H
#define CLUSTER_GPU_SHARES_H

#include <stddef.h>
#include <stdint.h>

#include "util/fault.h"

#define GPU_SHARES_MAX 64

/* The nodes on which the job has the same number of GPUs. */
struct gpu_share {
    uint32_t gpus;  /* on each */
    uint32_t tasks; /* that the probe needs on each: 1, or one for each GPU */
    uint32_t node_count;
    char *nodes; /* as Slurm writes such a list; NULL for want of memory */
};

struct gpu_shares {
    size_t count;
    struct gpu_share at[GPU_SHARES_MAX];
};

/* Asks the controller. Leaves out nodes without a GPU, and those in `skip`. */
int gpu_shares_load(struct gpu_shares *shares, uint32_t job, const char *skip, struct fault *fault);

void gpu_shares_free(struct gpu_shares *shares);

#endif
