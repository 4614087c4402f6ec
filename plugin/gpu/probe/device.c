/* Tries one device: a context, an allocation, a pattern there and back, and a kernel. Runs as the
 * user, in the probe's child, which ends soon after; so nothing is freed once a device has failed.
 */
#include "gpu/probe/device.h"

#include "gpu/probe/kernel.h"
#include "util/text.h"

/* 1 MiB: it fits beside a hung job, and has more blocks than any GPU has multiprocessors. */
#define BLOCKS 1024
#define THREADS 256
#define WORDS (BLOCKS * THREADS)

#define DEVICE_UNAVAILABLE 46 /* CUDA_ERROR_DEVICE_UNAVAILABLE, which older headers lack */

struct subject {
    const struct cuda_driver *cuda;
    struct trial *trial;
    CUdevice device;
    CUdeviceptr memory;
};

static uint32_t words[WORDS];

/* An error that a sound device may give: it is full, or software is missing or unwilling.
 * The last two would be a mistake of ours. */
static bool is_excusable(CUresult error)
{
    switch ((int)error) {
    case CUDA_ERROR_OUT_OF_MEMORY:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_OPERATING_SYSTEM:
    case CUDA_ERROR_NOT_PERMITTED:
    case CUDA_ERROR_NOT_SUPPORTED:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    case CUDA_ERROR_MPS_CONNECTION_FAILED:
    case CUDA_ERROR_MPS_RPC_FAILURE:
    case CUDA_ERROR_MPS_SERVER_NOT_READY:
    case CUDA_ERROR_MPS_MAX_CLIENTS_REACHED:
    case CUDA_ERROR_MPS_MAX_CONNECTIONS_REACHED:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_VALUE:
        return true;
    default:
        return false;
    }
}

void device_report_error(const struct cuda_driver *cuda, struct trial *trial, CUresult error)
{
    gpu_result_set(&trial->found, is_excusable(error) ? GPU_UNTESTED : GPU_FAULTY,
                   "%s could not %s: %s", trial->device, trial->deed,
                   cuda_error_show(cuda, error).text);
}

static void begin(const struct subject *subject, const char *deed)
{
    text_copy(subject->trial->deed, sizeof subject->trial->deed, deed);
    subject->trial->since = clock_now();
}

static bool succeeded(const struct subject *subject, CUresult result)
{
    if (result != CUDA_SUCCESS)
        device_report_error(subject->cuda, subject->trial, result);
    return result == CUDA_SUCCESS;
}

/* The ordinal depends on CUDA_VISIBLE_DEVICES; an admin needs the bus address. */
static bool identify(struct subject *subject, int ordinal, char name[DEVICE_NAME_MAX])
{
    const struct cuda_driver *cuda = subject->cuda;
    struct trial *trial = subject->trial;
    char bus[32];
    text_format(trial->device, sizeof trial->device, "GPU %d", ordinal);
    begin(subject, "give its name");
    if (!succeeded(subject, cuda->cuDeviceGet(&subject->device, ordinal)) ||
        !succeeded(subject, cuda->cuDeviceGetName(name, DEVICE_NAME_MAX, subject->device)))
        return false;
    if (cuda->cuDeviceGetPCIBusId(bus, sizeof bus, subject->device) == CUDA_SUCCESS)
        text_append(trial->device, sizeof trial->device, " (%s at %s)", name, bus);
    return true;
}

/* Drivers differ in what they say of a device that is prohibited, or in exclusive use. In the
 * default mode nobody can take a device, so there the same errors are faults. */
static bool is_reserved(const struct subject *subject, CUresult error)
{
    int mode = CU_COMPUTEMODE_DEFAULT;
    bool taken = (int)error == DEVICE_UNAVAILABLE || error == CUDA_ERROR_INVALID_DEVICE;
    if (!taken && error != CUDA_ERROR_UNKNOWN)
        return false;
    subject->cuda->cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, subject->device);
    return mode == CU_COMPUTEMODE_PROHIBITED || (mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS && taken);
}

static bool make_context(const struct subject *subject)
{
    CUcontext context;
    begin(subject, "make a context");
    CUresult result = subject->cuda->cuDevicePrimaryCtxRetain(&context, subject->device);
    if (succeeded(subject, result))
        return succeeded(subject, subject->cuda->cuCtxSetCurrent(context));
    if (is_reserved(subject, result))
        subject->trial->found.health = GPU_UNTESTED;
    return false;
}

/* Differs from word to word, so that a wrong address shows as well as a stuck bit. */
static uint32_t pattern(uint32_t index)
{
    return (index + 1) * 0x9e3779b1U;
}

static bool holds(const struct subject *subject, bool stirred)
{
    struct trial *trial = subject->trial;
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = 0;
    if (!succeeded(subject, subject->cuda->cuMemcpyDtoH(words, subject->memory, sizeof words)))
        return false;
    for (uint32_t i = 0; i < WORDS; i++) {
        uint32_t right = stirred ? kernel_result(pattern(i), i) : pattern(i);
        if (words[i] != right) {
            gpu_result_set(&trial->found, GPU_FAULTY, "%s could not %s: word %u is %08x, not %08x",
                           trial->device, trial->deed, i, words[i], right);
            return false;
        }
    }
    return true;
}

static bool try_memory(struct subject *subject)
{
    const struct cuda_driver *cuda = subject->cuda;
    begin(subject, "allocate memory");
    if (!succeeded(subject, cuda->cuMemAlloc(&subject->memory, sizeof words)))
        return false;
    for (uint32_t i = 0; i < WORDS; i++)
        words[i] = pattern(i);
    begin(subject, "keep a pattern");
    return succeeded(subject, cuda->cuMemcpyHtoD(subject->memory, words, sizeof words)) &&
           holds(subject, false);
}

static bool try_kernel(struct subject *subject)
{
    const struct cuda_driver *cuda = subject->cuda;
    CUmodule module;
    CUfunction kernel;
    void *parameters[] = { &subject->memory };
    begin(subject, "load a kernel");
    if (!succeeded(subject, cuda->cuModuleLoadData(&module, kernel_ptx)) ||
        !succeeded(subject, cuda->cuModuleGetFunction(&kernel, module, KERNEL_NAME)))
        return false;
    begin(subject, "run a kernel");
    return succeeded(subject, cuda->cuLaunchKernel(kernel, BLOCKS, 1, 1, THREADS, 1, 1, 0, NULL,
                                                   parameters, NULL)) &&
           succeeded(subject, cuda->cuCtxSynchronize()) && holds(subject, true) &&
           succeeded(subject, cuda->cuModuleUnload(module));
}

static bool let_go(const struct subject *subject)
{
    const struct cuda_driver *cuda = subject->cuda;
    begin(subject, "end its context");
    return succeeded(subject, cuda->cuMemFree(subject->memory)) &&
           succeeded(subject, cuda->cuCtxSetCurrent(NULL)) &&
           succeeded(subject, cuda->cuDevicePrimaryCtxRelease(subject->device));
}

bool device_try(const struct cuda_driver *cuda, struct trial *trial, int ordinal,
                char name[DEVICE_NAME_MAX])
{
    struct subject subject = { .cuda = cuda, .trial = trial };
    return identify(&subject, ordinal, name) && make_context(&subject) && try_memory(&subject) &&
           try_kernel(&subject) && let_go(&subject);
}
