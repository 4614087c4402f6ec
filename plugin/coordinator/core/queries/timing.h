/* What a run's measurements say of when to save: the lead, the interval, and busy stretches. */
#ifndef CORE_QUERIES_TIMING_H
#define CORE_QUERIES_TIMING_H

#include "coordinator/core/queries/now.h"

/* How long a save needs from the request on, with a margin; 0 if none has been measured. */
msec_t timing_need(const struct attempt *a);
msec_t timing_lead(const struct attempt *a, msec_t limit);
struct limit timing_nearest_limit(const struct attempt *a);
/* When the next periodic checkpoint is due, or NEVER. */
msec_t timing_next_periodic(const struct attempt *a, const struct folder *f);
/* From when a busy stretch would end too late for a save, or NEVER. */
msec_t timing_busy_window(const struct attempt *a, const struct folder *f);

#endif
