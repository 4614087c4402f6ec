/* How many processes handle the checkpoint signal. */
#ifndef CORE_MACHINES_HANDLERS_H
#define CORE_MACHINES_HANDLERS_H

#include "coordinator/core/base/round.h"

/* The count that a stop rests on. It is forgotten with each new cause. */
struct stop_count {
    int64_t count; /* or -1 */
    bool has_trap; /* the script has one for its job's own signal */
    bool steady;   /* the count before it was no other */
    msec_t at;
    msec_t signal_from; /* the signal is not sent before this */
    msec_t look_since;  /* for the look that must come before it; or 0 */
    bool said_none;
};

/* The count for the status and for requests. It has a round of its own, so that it can never
 * delay or mislead a stop. */
struct idle_count {
    struct round round;
    int64_t count; /* the last that is complete, or -1 */
    msec_t at;
};

/* The last signal that was sent, as far as recipes chose it. */
struct sent_signals {
    uint64_t mask;
    int64_t by_recipes; /* how many processes */
    int64_t count;      /* of all */
};

struct signal_names {
    char text[128];
};

struct handlers {
    struct stop_count for_stop;
    struct idle_count idle;
    struct sent_signals sent;
    char recipe[64];  /* the last that an agent has matched, or "" */
    char advice[512]; /* its sentence on how to load, or "" */
    char told[512];   /* what has been said of recipes, each between spaces */
};

struct message handlers_question(const struct plan *plan);

void handlers_forget(struct handlers *handlers);
void handlers_take_count(struct handlers *handlers, const struct round *round);
void handlers_put_off_signal(struct handlers *handlers, msec_t until);
void handlers_begin_look(struct handlers *handlers, msec_t now);
void handlers_say_none(struct handlers *handlers, struct out *out, const struct plan *plan);

void handlers_take_recipe(struct handlers *handlers, struct out *out, const struct plan *plan,
                          const struct message *done);

void handlers_begin_signal(struct handlers *handlers);
void handlers_take_signalled(struct handlers *handlers, const struct message *done);
/* Whether a recipe says of each process that was signalled that it saves on that. */
bool handlers_follow_recipes(const struct handlers *handlers);
/* To follow "SIG": "TERM", or "USR1 or SIGTERM". */
struct signal_names handlers_name_signals(const struct handlers *handlers, const struct plan *plan);

void handlers_count_idly(struct handlers *handlers, struct out *out, const struct agents *agents,
                         const struct plan *plan, bool is_used);
void handlers_await_idle_count(struct handlers *handlers, struct out *out);

#endif
