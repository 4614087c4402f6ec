/* Notices another coordinator below the same batch script. */
#ifndef COORDINATOR_DUPLICATES_H
#define COORDINATOR_DUPLICATES_H

#include "coordinator/core/attempt.h"

/* Takes the job's lead, and warns if another has it. */
void duplicates_enter(const struct plan *plan);

/* Before the script goes on to its next line, which may lead in turn. */
void duplicates_leave(void);

#endif
