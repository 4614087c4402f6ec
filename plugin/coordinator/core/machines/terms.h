/* The SIGTERMs that agents hold. A signal does not tell its cause; the job's record does. */
#ifndef CORE_MACHINES_TERMS_H
#define CORE_MACHINES_TERMS_H

#include "coordinator/core/base/agents.h"

struct terms {
    msec_t unexplained_since; /* the oldest whose cause is not known, or 0 */
    bool came;                /* until one has, no event pays for a look at every agent */
    bool came_to_lead;        /* which paused the shells before it told us */
    bool let_through;         /* all are passed on, so no later event looks at every agent */
    bool hit;                 /* one that we keep has reached the programs */
    bool passed;              /* the script has had one */
    bool strayed;             /* some agent has passed on one that nothing explains */
    bool dropped;
    bool interrupted;        /* some agent has had a SIGINT, which is never held */
    bool script_interrupted; /* and so has the script */
};

/* Whether one is held that is explained, and that no stop has settled yet. */
bool terms_await_stop(const struct terms *terms, const struct agents *agents);

void terms_hold(struct terms *terms, struct agent *agent, bool hit);
void terms_note_interrupt(struct terms *terms, const struct agent *agent);
void terms_wonder(struct terms *terms, msec_t now);
void terms_explain(struct terms *terms);
void terms_settle_one(struct terms *terms, struct out *out, struct agent *agent, bool pass);
void terms_settle(struct terms *terms, struct out *out, const struct agents *agents, bool pass);
/* For programs that have finished after all. Their agents are then free to exit. */
void terms_forget_hits(struct terms *terms, struct out *out, const struct agents *agents);
/* Returns whether any was held. A task that has had one cannot exit 0. */
bool terms_pass_strays(struct terms *terms, struct out *out, const struct agents *agents);
void terms_let_through(struct terms *terms, struct out *out, const struct agents *agents);

#endif
