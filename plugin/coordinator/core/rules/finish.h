/* What those outside the job are told: the status, and the last word. */
#ifndef CORE_RULES_FINISH_H
#define CORE_RULES_FINISH_H

#include "coordinator/core/queries/now.h"

/* In place of an exit code. */
enum {
    FINISH_AS_SCRIPT = -1,
    FINISH_QUIETLY = -2 /* leaves the script running */
};

void status_rule(struct attempt *a);
/* Once, as late as is safe. */
void record_conclusion(struct attempt *a, int code);
void finish_attempt(struct attempt *a, int code);
/* What may go to work that nothing depends on. */
msec_t spare_time(const struct attempt *a);

#endif
