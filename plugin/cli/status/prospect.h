/* How far a run is towards its total, and what lies ahead of it. */
#ifndef CLI_STATUS_PROSPECT_H
#define CLI_STATUS_PROSPECT_H

#include "cli/status/facts.h"
#include "cli/status/forecast.h"

struct prospect {
    int64_t total;        /* or 0, and then nothing else is known */
    int64_t done;         /* steps: with no attempt at work, only those that are saved */
    bool saved;           /* that is so */
    msec_t waited;        /* in the queue so far, or -1 */
    int64_t waits;        /* that this is the sum of */
    bool more;            /* there were other waits, whose length is not known */
    msec_t waiting;       /* the part of it that goes on now, or -1 */
    int64_t resumes_left; /* after the attempt that runs or waits, or -1 */
    struct forecast forecast;
};

/* Whether its program has given one. */
bool prospect_has_total(const struct run *run);

void prospect_of(const struct run *run, const struct facts *facts, struct prospect *prospect);

/* The share of the total that is done, rounded down, and 100 at most. */
int prospect_percent(const struct prospect *prospect);

/* Whether the job will have to end before the run is finished. */
bool prospect_falls_short(const struct prospect *prospect);

#endif
