/* For a build without Slurm, in which there is no job whose GPUs could be probed. */
#include <errno.h>

#include "cluster/gpu_shares.h"

int gpu_shares_load(struct gpu_shares *shares, uint32_t job, const char *skip, struct fault *fault)
{
    (void)job, (void)skip;
    shares->count = 0;
    return fault_set(fault, ENOTSUP, "this build has no Slurm to ask");
}

void gpu_shares_free(struct gpu_shares *shares)
{
    shares->count = 0;
}
