/* Runs the health probe on this machine. Runs as the user. */
#include "gpu/check.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "process/child.h"
#include "util/files.h"

static bool read_result(void *context, char *line)
{
    if (gpu_result_parse(context, line) == 0)
        return true;
    gpu_result_set(context, GPU_UNTESTED, "the GPU probe failed: %s", line);
    return false;
}

void gpu_check(const char *programs, struct gpu_result *found)
{
    char path[PATH_MAX];
    gpu_result_set(found, GPU_UNTESTED, "the GPU probe gave no answer");
    if (files_join(path, programs, PROGRAM_GPU_PROBE) < 0 ||
        child_run((char *[]){ path, NULL }, environ, GPU_PROBE_PATIENCE + 10 * SECOND, read_result,
                  found) < 0)
        gpu_result_set(found, GPU_UNTESTED,
                       "cannot run %s: %s; install all of autoresume on this machine", path,
                       strerror(errno));
}
