/* The attempt as those outside the job see it. No decision rests on it. */
#ifndef CORE_QUERIES_DESCRIBE_H
#define CORE_QUERIES_DESCRIBE_H

#include "coordinator/core/queries/now.h"

struct progress describe_progress(const struct attempt *a, const struct folder *f);
/* `refused_well`: for an attempt whose script was not run, that it had no need to be. */
struct conclusion describe_conclusion(const struct attempt *a, bool refused_well);
struct progress describe_end(const struct attempt *a, const struct conclusion *conclusion,
                             const char *why);

#endif
