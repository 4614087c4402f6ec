/* The trial of one device. */
#ifndef GPU_PROBE_DEVICE_H
#define GPU_PROBE_DEVICE_H

#include "cuda/driver.h"
#include "gpu/probe/trial.h"

#define DEVICE_NAME_MAX 128

/* Fills in `name`. Returns false, with the trial's result filled in, unless the device passed. */
bool device_try(const struct cuda_driver *cuda, struct trial *trial, int ordinal,
                char name[DEVICE_NAME_MAX]);

/* Fills in the result for an error in the trial's present deed. */
void device_report_error(const struct cuda_driver *cuda, struct trial *trial, CUresult error);

#endif
