/* Starts the health probe as a step of the job on the nodes of a share. */
#ifndef CLUSTER_GPU_STEP_H
#define CLUSTER_GPU_STEP_H

#include "cluster/gpu_shares.h"
#include "process/child.h"

int gpu_step_run(uint32_t job, const struct gpu_share *share, msec_t patience, child_reader *reader,
                 void *context, struct fault *fault);

#endif
