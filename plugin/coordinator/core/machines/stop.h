/* A stop: why it is wanted, by which way it goes, and how far it is. */
#ifndef CORE_MACHINES_STOP_H
#define CORE_MACHINES_STOP_H

#include "coordinator/core/base/round.h"
#include "coordinator/core/types/way.h"

enum stop_state {
    STOP_IDLE,     /* none has begun, though there may be a cause */
    STOP_PAUSING,  /* the agents pause the shells */
    STOP_ASKING,   /* the programs are asked to save */
    STOP_DRAINING, /* they end */
    STOP_CUTTING,  /* the shells are paused, to be ended with no save */
    STOP_LOOKING,  /* a last look at the folders */
    STOP_DONE,
};

struct cause {
    enum reason reason;
    msec_t since;
    bool guessed; /* it stands in for one that Slurm is slow to tell */
};

struct stop_signal {
    msec_t at;
    bool before_requeue; /* nobody had requeued the job yet */
    bool several;        /* different programs got it */
    int status;          /* of one that has ended other than with 0 */
};

/* It is zeroed as a whole when it is called off, so that nothing of one stop steers the next. */
struct stop {
    enum stop_state state;
    msec_t since;
    struct cause cause;
    struct way way; /* zeros, if it is cut before it has one */
    struct stop_signal signal;
    bool drained; /* the programs have ended, and were not cut */
};

static inline bool reason_is_crash(enum reason reason)
{
    return reason == REASON_FAILURE || reason == REASON_HANG;
}

static inline bool reason_stops(enum reason reason)
{
    return reason != REASON_NONE && reason != REASON_INTERVAL;
}

bool stop_may_change_cause(const struct stop *stop, enum reason reason, bool is_early);
void stop_set_cause(struct stop *stop, struct cause cause);
void stop_drop_cause(struct stop *stop);
void stop_take_way(struct stop *stop, const struct way *way);
void stop_enter(struct stop *stop, struct out *out, enum stop_state state);
void stop_call_off(struct stop *stop, struct out *out, bool keep_cause);

void stop_note_signal(struct stop *stop, const struct round *round, bool before_requeue);
void stop_note_ends(struct stop *stop, const struct round *drain);

#endif
