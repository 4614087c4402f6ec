/* The nearest time limit, and when to act on it. */
#ifndef CORE_MACHINES_DEADLINE_H
#define CORE_MACHINES_DEADLINE_H

#include "coordinator/core/base/out.h"

struct limit {
    msec_t end;
    msec_t ask_at;    /* for the last checkpoint */
    msec_t last_call; /* when that is no longer waited for */
    msec_t count_at;  /* the handlers, in a step that has a limit and no known program */
    bool of_step;
};

struct deadline {
    struct limit limit;
    bool outdated;
    msec_t recheck_since;
    bool said_lead;
    bool said_nothing;
};

void deadline_outdate(struct deadline *deadline);
void deadline_set(struct deadline *deadline, struct limit limit);
void deadline_begin_recheck(struct deadline *deadline, msec_t now);
/* When Slurm has been given long enough to confirm the limit. */
msec_t deadline_recheck_end(const struct deadline *deadline);

void deadline_say_lead(struct deadline *deadline, struct out *out, msec_t given, msec_t length,
                       msec_t lead);
void deadline_say_nothing_to_resume(struct deadline *deadline, struct out *out, const char *dir);

#endif
