/* What every part has: the time, and the way out for actions. */
#ifndef CORE_BASE_OUT_H
#define CORE_BASE_OUT_H

#include "coordinator/core/types/action.h"
#include "coordinator/core/types/plan.h"
#include "util/duration.h"

#define SHOW(length) (duration_show(length).text)

struct out {
    attempt_sink *sink;
    void *context;
    msec_t began;
    msec_t now;
    msec_t wake;
    msec_t thawed_at;  /* when we last woke far too late, as after a suspension */
    msec_t slept_from; /* the last time that this was by many seconds */
    msec_t slept_until;
    bool moved; /* something changed that a rule may be waiting for */
    bool closed;
    uint32_t generation;
    uint32_t last_id;
    uint32_t random;
};

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

void out_set_time(struct out *out, msec_t now);
void out_begin_pass(struct out *out);
void out_note_move(struct out *out);
void out_close(struct out *out);

/* Whether `when` has come. If not, the attempt is woken then; so no timer is ever set, or
 * forgotten. */
bool due(struct out *out, msec_t when);
/* The same, for a wait on others: a suspension froze them too, so they get `patience` anew. */
bool due_awake(struct out *out, msec_t when, msec_t patience);
/* The time that has passed, less a suspension. */
msec_t awake_since(const struct out *out, msec_t began);

void emit(struct out *out, struct action action);
void tell(struct out *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void record(struct out *out, unsigned folder, const char *event, int64_t step, const char *detail);
uint32_t next_id(struct out *out);
msec_t jitter(struct out *out, msec_t most);

#endif
