/* When a run will reach its total, if it goes on as it has so far. No I/O. */
#ifndef CLI_STATUS_FORECAST_H
#define CLI_STATUS_FORECAST_H

#include <stdbool.h>
#include <stddef.h>

#include "util/clock.h"

/* What one attempt has shown. A length that is not known is -1. */
struct lap {
    int64_t attempt;
    int64_t nodes;
    msec_t waited;  /* in the queue, before it */
    msec_t ran;     /* so far */
    msec_t opening; /* up to its first step */
    msec_t closing; /* after its last step that was kept */
    msec_t worked;  /* on `steps` steps, with the saves between them; both may be 0 */
    int64_t steps;
    msec_t planned; /* up to the request for its limit; NEVER if it has no limit */
    enum lap_end {
        LAP_OPEN, /* it runs, or its ending is not recorded */
        LAP_FULL, /* it used its time */
        LAP_CUT,  /* by a preemption, a crash or a command */
    } end;
};

enum phase {
    PHASE_WAITS,  /* for its next attempt */
    PHASE_STARTS, /* the attempt has yet to show a step */
    PHASE_WORKS,
};

struct situation {
    msec_t now;
    enum phase phase;
    msec_t since;      /* when the wait or the attempt began, or when `step` was reached */
    msec_t not_before; /* the waiting job may not start, or 0 */
    msec_t stop;       /* when the running attempt is asked to stop; NEVER, or 0 if not known */
    int64_t step;      /* that the work goes on from */
    int64_t total;
    int64_t step_us;        /* of late, or 0 */
    int64_t resumes_left;   /* after the attempt that runs or waits; or -1 for any number */
    msec_t time_left;       /* that the job may run and still resume, or 0 for any */
    const struct lap *laps; /* newest first */
    size_t count;
};

enum outlook {
    OUTLOOK_NONE,     /* nothing says that the run goes on */
    OUTLOOK_NO_PACE,  /* no two steps have been timed */
    OUTLOOK_NO_END,   /* its attempts get next to nothing done */
    OUTLOOK_REACHED,  /* the step is at the total, or past it */
    OUTLOOK_FINISHES, /* only this one has a finish */
    OUTLOOK_OUT_OF_RESUMES,
    OUTLOOK_OUT_OF_TIME,
};

/* What is not known is -1, or 0 for the finish. */
struct forecast {
    enum outlook outlook;
    msec_t work;      /* that the steps left take by themselves */
    int64_t attempts; /* that have yet to start */
    msec_t wait;      /* that each later attempt is taken to have */
    msec_t finish;
    bool or_later; /* a wait lies ahead whose length nothing tells */
};

#define FORECAST_NONE ((struct forecast){ OUTLOOK_NONE, .work = -1, .attempts = -1, .wait = -1 })

struct forecast forecast_make(const struct situation *situation);

#endif
