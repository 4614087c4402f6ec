/* Runs the health probe on this machine. */
#ifndef GPU_CHECK_H
#define GPU_CHECK_H

#include "gpu/result.h"

/* `programs` is the folder that holds our programs. The probe gets this process's environment.
 * Blocks for little more than GPU_PROBE_PATIENCE at worst, and always fills in the result. */
void gpu_check(const char *programs, struct gpu_result *found);

#endif
