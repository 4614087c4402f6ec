/* Takes the place of trial.c in a build without cuda.h. */
#include <dlfcn.h>

#include "cuda/loaded.h"
#include "gpu/probe/trial.h"

void trial_run(struct trial *trial)
{
    if (dlopen(CUDA_LIBRARY, RTLD_LAZY))
        gpu_result_set(&trial->found, GPU_UNTESTED,
                       "autoresume was built without cuda.h; configure it with --with-cuda");
    else
        gpu_result_set(&trial->found, GPU_ABSENT, "there is no CUDA driver (%s)", dlerror());
}
