/* Starts the driver, and tries each device in turn. Runs as the user, in the probe's child. */
#include "gpu/probe/trial.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "gpu/probe/device.h"
#include "launch/launch.h"
#include "util/text.h"

/* Returns the driver's file if LD_LIBRARY_PATH chose it, as it does a toolkit's compat folder. */
static const char *chosen_by_user(const struct cuda_driver *cuda)
{
    Dl_info library;
    void *address;
    memcpy(&address, &cuda->cuInit, sizeof address);
    if (!dladdr(address, &library))
        return NULL;
    const char *file = library.dli_fname;
    for (const char *at = launch_value("LD_LIBRARY_PATH"); *at; at += *at == ':') {
        size_t length = strcspn(at, ":");
        size_t bare = length - (length > 0 && at[length - 1] == '/');
        if (!strncmp(file, at, bare) && strrchr(file, '/') == file + bare)
            return file;
        at += length;
    }
    return NULL;
}

/* Returns the number of devices, or -1 with the result filled in. */
static int start(struct cuda_driver *cuda, struct trial *trial)
{
    struct fault fault;
    int count = 0;
    if (cuda_driver_load(cuda, &fault) < 0) {
        gpu_result_set(&trial->found, errno == ENOENT ? GPU_ABSENT : GPU_UNTESTED, "%s",
                       fault.text);
        return -1;
    }
    CUresult result = cuda->cuInit(0);
    trial->started = true;
    if (result == CUDA_SUCCESS)
        result = cuda->cuDeviceGetCount(&count);
    if (result == CUDA_SUCCESS || result == CUDA_ERROR_NO_DEVICE)
        return count;
    const char *file = chosen_by_user(cuda);
    if (result == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH && file)
        gpu_result_set(
            &trial->found, GPU_UNTESTED,
            "%s does not match this node's driver; take its folder out of LD_LIBRARY_PATH", file);
    else if (result == CUDA_ERROR_STUB_LIBRARY)
        gpu_result_set(&trial->found, GPU_ABSENT,
                       "the CUDA driver found is the toolkit's stub; take its folder out of "
                       "LD_LIBRARY_PATH");
    else
        device_report_error(cuda, trial, result);
    return -1;
}

void trial_run(struct trial *trial)
{
    struct cuda_driver cuda;
    struct gpu_result excuse = { .health = GPU_HEALTHY };
    char name[DEVICE_NAME_MAX] = "";
    int count = start(&cuda, trial);
    if (count < 0)
        return;
    for (int ordinal = 0; ordinal < count; ordinal++) {
        if (device_try(&cuda, trial, ordinal, name))
            continue;
        if (trial->found.health == GPU_FAULTY)
            return;
        if (excuse.health == GPU_HEALTHY)
            excuse = trial->found;
    }
    /* A GPU that has fallen off the bus is simply missing. Of MIG instances, a process sees one. */
    if (count < trial->expected && !strstr(name, "MIG") && !trial->under_mps)
        gpu_result_set(&trial->found, GPU_FAULTY,
                       "the CUDA driver finds %d of the %d GPU%s that Slurm gave the job", count,
                       trial->expected, text_plural(trial->expected));
    else if (count == 0)
        gpu_result_set(&trial->found, GPU_ABSENT, "the CUDA driver finds no GPU for this process");
    else if (excuse.health != GPU_HEALTHY)
        trial->found = excuse;
    else
        gpu_result_set(&trial->found, GPU_HEALTHY, "%d GPU%s passed (%s)", count,
                       text_plural(count), name);
}
