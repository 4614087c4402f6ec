/* Synchronizes a rank's contexts, and measures their devices. Runs in the user's program. */
#include "cuda/contexts.h"

#include <string.h>

#include "cuda/each_context.h"

_Static_assert(sizeof(CUuuid) == CUDA_UUID_BYTES, "a UUID is copied whole");

struct tally {
    int count;
    struct cuda_usage usages[CUDA_USAGES_MAX];
};

int cuda_header_version(void)
{
    return CUDA_VERSION;
}

static bool speaks_of_capture(CUresult result)
{
    return result == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED ||
           result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED ||
           result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

/* Waiting for a context spoils every capture in it. The driver tells beforehand only of those on
 * blocking streams. */
static CUresult synchronize(const struct cuda_driver *cuda, CUdevice device, void *notes)
{
    enum cuda_state *state = notes;
    CUstreamCaptureStatus unused;
    (void)device;
    CUresult result = cuda->cuStreamIsCapturing(CU_STREAM_LEGACY, &unused);
    if (!speaks_of_capture(result))
        result = cuda->cuCtxSynchronize();
    if (speaks_of_capture(result)) {
        *state = CUDA_CAPTURING;
        return CUDA_SUCCESS;
    }
    if (result == CUDA_SUCCESS && *state == CUDA_UNUSED)
        *state = CUDA_IDLE;
    return result;
}

int cuda_synchronize(msec_t patience, struct fault *fault)
{
    enum cuda_state state = CUDA_UNUSED;
    return each_context(synchronize, &state, sizeof state, patience, fault) < 0 ? -1 : (int)state;
}

bool cuda_is_awaited(void)
{
    return each_context_is_stuck();
}

static CUresult measure(const struct cuda_driver *cuda, CUdevice device, void *notes)
{
    struct tally *tally = notes;
    CUuuid uuid;
    size_t unused;
    size_t total;
    CUresult result = cuda->cuDeviceGetUuid(&uuid, device);
    if (result == CUDA_SUCCESS)
        result = cuda->cuMemGetInfo(&unused, &total);
    if (result != CUDA_SUCCESS || tally->count == CUDA_USAGES_MAX)
        return result;
    for (int i = 0; i < tally->count; i++) {
        if (!memcmp(tally->usages[i].uuid, &uuid, sizeof uuid))
            return CUDA_SUCCESS;
    }
    struct cuda_usage *usage = &tally->usages[tally->count++];
    memcpy(usage->uuid, &uuid, sizeof uuid);
    usage->bytes = total > unused ? (int64_t)(total - unused) : 0;
    return CUDA_SUCCESS;
}

int cuda_measure(msec_t patience, struct cuda_usage usages[CUDA_USAGES_MAX])
{
    struct tally tally = { 0 };
    struct fault fault;
    each_context(measure, &tally, sizeof tally, patience, &fault);
    memcpy(usages, tally.usages, (size_t)tally.count * sizeof *usages);
    return tally.count;
}
