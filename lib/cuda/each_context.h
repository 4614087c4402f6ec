/* Visits each context that the process has, in a thread that can be left behind. No call to the
 * driver takes a time-out, and one that waits for a hung GPU never returns. */
#ifndef CUDA_EACH_CONTEXT_H
#define CUDA_EACH_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>

#include "cuda/driver.h"
#include "util/clock.h"

/* Called with a context of `device` current. An error ends the pass. */
typedef CUresult context_visit(const struct cuda_driver *cuda, CUdevice device, void *notes);

/* The visits work on a copy of `notes`, which is copied back if all went well. Does nothing where
 * the driver is not in use. Fails with EIO or ETIMEDOUT, and a text that names the device. */
int each_context(context_visit *visit, void *notes, size_t size, msec_t patience,
                 struct fault *fault);

/* Whether a thread that was left behind is still in the driver. The next pass waits for it first.
 */
bool each_context_is_stuck(void);

#endif
