/* The job's variables that decide which srun and which CUDA driver it gets. The coordinator has an
 * environment of its own, so it is given them under a prefix, and restores them for the probe. */
#ifndef LAUNCH_GPU_VARIABLES_H
#define LAUNCH_GPU_VARIABLES_H

#define GPU_VARIABLE_PREFIX "job-"

static const char *const gpu_variables[] = { "PATH", "LD_LIBRARY_PATH" };

#endif
