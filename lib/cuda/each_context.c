/* Visits the process's contexts. Runs in the user's program. */
#include "cuda/each_context.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/text.h"

enum {
    PASS_UNDER_WAY,
    PASS_OVER,
    PASS_ABANDONED, /* the thread frees it, if it ever comes back */
};

struct pass {
    struct cuda_driver cuda;
    CUcontext current; /* the caller's; NULL once it has been visited */
    context_visit *visit;
    _Atomic uint32_t state; /* a futex */
    _Atomic int ordinal;    /* of the device being visited, or -1 */
    CUresult result;
    max_align_t notes[];
};

/* Threads that were left behind. The driver mostly waits by spinning, so each may cost a core. */
static _Atomic int stuck_count;
static _Atomic int stuck_ordinal;

/* These say that there is nothing to look at: the driver was not started, or not in this child of a
 * fork, or could not start. A program that has reset its device, or destroyed its context, still
 * has that context current. Any other error counts, since each call may return that of a kernel. */
static CUresult excuse(CUresult result)
{
    switch (result) {
    case CUDA_ERROR_NOT_INITIALIZED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_STUB_LIBRARY:
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
        return CUDA_SUCCESS;
    default:
        return result;
    }
}

static CUresult visit_context(struct pass *pass, CUcontext context)
{
    const struct cuda_driver *cuda = &pass->cuda;
    CUdevice device;
    if (context == pass->current)
        pass->current = NULL;
    CUresult result = cuda->cuCtxSetCurrent(context);
    if (result != CUDA_SUCCESS)
        return result;
    result = cuda->cuCtxGetDevice(&device);
    if (result == CUDA_SUCCESS) {
        pass->ordinal = device;
        result = pass->visit(cuda, device, pass->notes);
    }
    cuda->cuCtxSetCurrent(NULL);
    return result;
}

/* Retaining a context that is not active would create it, at a cost of hundreds of megabytes. */
static CUresult visit_primary(struct pass *pass, int ordinal)
{
    const struct cuda_driver *cuda = &pass->cuda;
    CUdevice device;
    CUcontext context;
    unsigned flags;
    int active = 0;
    pass->ordinal = ordinal;
    CUresult result = cuda->cuDeviceGet(&device, ordinal);
    if (result == CUDA_SUCCESS)
        result = cuda->cuDevicePrimaryCtxGetState(device, &flags, &active);
    if (result != CUDA_SUCCESS || !active)
        return result;
    result = cuda->cuDevicePrimaryCtxRetain(&context, device);
    if (result != CUDA_SUCCESS)
        return result;
    result = visit_context(pass, context);
    cuda->cuDevicePrimaryCtxRelease(device);
    return result;
}

static CUresult visit_all(struct pass *pass)
{
    int count = 0;
    CUresult result = excuse(pass->cuda.cuDeviceGetCount(&count));
    for (int ordinal = 0; ordinal < count && result == CUDA_SUCCESS; ordinal++)
        result = excuse(visit_primary(pass, ordinal));
    if (result != CUDA_SUCCESS || !pass->current)
        return result;
    pass->ordinal = -1;
    return excuse(visit_context(pass, pass->current));
}

/* In a thread's default mode, a call that the driver thinks unsafe spoils another thread's capture
 * of a graph. Which calls those are is not documented. */
static void visit_relaxed(struct pass *pass)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    bool relaxed = pass->cuda.cuThreadExchangeStreamCaptureMode(&mode) == CUDA_SUCCESS;
    pass->result = visit_all(pass);
    if (relaxed)
        pass->cuda.cuThreadExchangeStreamCaptureMode(&mode);
}

static void *run_thread(void *context)
{
    struct pass *pass = context;
    visit_relaxed(pass);
    if (atomic_exchange(&pass->state, PASS_OVER) == PASS_ABANDONED) {
        free(pass);
        stuck_count--;
    } else { /* it may be freed by now; waking an address needs no memory behind it */
        syscall(SYS_futex, &pass->state, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
    return NULL;
}

/* The program's signals must not be handled on a thread of ours. */
static int start_thread(struct pass *pass)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&thread, NULL, run_thread, pass);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error ? error : pthread_detach(thread);
}

/* With no thread to spare, a wait that has no time-out is better than a save that is unchecked. */
static void run_here(struct pass *pass)
{
    CUcontext current = pass->current;
    visit_relaxed(pass);
    pass->cuda.cuCtxSetCurrent(current);
    pass->state = PASS_OVER;
}

static void await_end(struct pass *pass, msec_t end)
{
    for (msec_t left; pass->state == PASS_UNDER_WAY && (left = end - clock_now()) > 0;) {
        struct timespec length = { left / SECOND, left % SECOND * 1000000 };
        syscall(SYS_futex, &pass->state, FUTEX_WAIT_PRIVATE, PASS_UNDER_WAY, &length, NULL, 0);
    }
}

/* CUDA_ERROR_NOT_READY stands for a time-out. */
static int fail(const struct cuda_driver *cuda, int ordinal, CUresult result, msec_t waited,
                struct fault *fault)
{
    char name[32] = "its GPU";
    if (ordinal >= 0)
        text_format(name, sizeof name, "its GPU %d", ordinal);
    if (result == CUDA_ERROR_NOT_READY)
        return fault_set(fault, ETIMEDOUT, "%s did not finish its work within %s", name,
                         duration_show(waited).text);
    return fault_set(fault, EIO, "%s reports %s", name, cuda_error_show(cuda, result).text);
}

/* Ends the caller's use of the pass, and says where it got to. */
static CUresult conclude(struct pass *pass, void *notes, size_t size, int *ordinal)
{
    *ordinal = pass->ordinal;
    if (atomic_exchange(&pass->state, PASS_ABANDONED) == PASS_UNDER_WAY) {
        stuck_ordinal = *ordinal;
        stuck_count++;
        return CUDA_ERROR_NOT_READY;
    }
    CUresult result = pass->result;
    if (result == CUDA_SUCCESS)
        memcpy(notes, pass->notes, size);
    free(pass);
    return result;
}

bool each_context_is_stuck(void)
{
    return stuck_count > 0;
}

int each_context(context_visit *visit, void *notes, size_t size, msec_t patience,
                 struct fault *fault)
{
    struct cuda_driver cuda;
    CUcontext current;
    if (cuda_driver_borrow(&cuda, fault) < 0)
        return 0;
    CUresult result = cuda.cuCtxGetCurrent(&current);
    if (result != CUDA_SUCCESS)
        return excuse(result) == CUDA_SUCCESS ? 0 : fail(&cuda, -1, result, 0, fault);

    msec_t end = clock_now() + patience;
    while (each_context_is_stuck()) {
        if (clock_now() >= end)
            return fail(&cuda, stuck_ordinal, CUDA_ERROR_NOT_READY, patience, fault);
        clock_sleep(SECOND / 100);
    }
    struct pass *pass = malloc(sizeof *pass + size);
    if (!pass)
        return fault_errno(fault, "cannot check its GPUs");
    *pass = (struct pass){ .cuda = cuda, .current = current, .visit = visit, .ordinal = -1 };
    memcpy(pass->notes, notes, size);
    if (start_thread(pass) != 0)
        run_here(pass);
    await_end(pass, end);
    int ordinal;
    result = conclude(pass, notes, size, &ordinal);
    return result == CUDA_SUCCESS ? 0 : fail(&cuda, ordinal, result, patience, fault);
}
