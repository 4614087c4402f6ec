/* The way when Slurm's SIGTERM has reached the programs: those that handle it may yet save. */
#ifndef CORE_WAYS_TERM_H
#define CORE_WAYS_TERM_H

#include "coordinator/core/queries/now.h"

extern const struct way way_term;

#endif
