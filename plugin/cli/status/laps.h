/* What a job's last attempts have shown, from the end of its events. */
#ifndef CLI_STATUS_LAPS_H
#define CLI_STATUS_LAPS_H

#include "cli/base/vector.h"
#include "cli/lookup/run_state.h"
#include "cli/status/forecast.h"

struct laps {
    VECTOR(struct lap) all; /* newest first; the caller frees `all.at` */
    msec_t ended;           /* the last sign of the newest */
};

/* Of a run that has a status. `runs` says that the status's attempt is still at work. */
void laps_read(const struct run *run, bool runs, struct laps *laps);

#endif
