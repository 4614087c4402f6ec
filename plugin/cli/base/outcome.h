/* The exit statuses that status and the requests add to those of command.h. */
#ifndef CLI_BASE_OUTCOME_H
#define CLI_BASE_OUTCOME_H

#include "cli/base/command.h"

enum outcome {
    OUTCOME_STUCK = 4,     /* a run is stuck, silent or lost */
    OUTCOME_REFUSED = 5,   /* a request was not carried out */
    OUTCOME_TIMED_OUT = 6, /* it is not done yet */
};

/* Of several runs, the highest counts. */
static inline int outcome_worse(int a, int b)
{
    return a > b ? a : b;
}

#endif
