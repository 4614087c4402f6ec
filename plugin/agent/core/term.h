/* A SIGTERM is held until the coordinator has found out what it means. */
#ifndef AGENT_CORE_TERM_H
#define AGENT_CORE_TERM_H

#include <stdbool.h>

struct agent;
struct message;

enum term_state {
    TERM_NONE,
    TERM_HELD,
    TERM_HIT /* held, but the child has had it too */
};

struct term {
    enum term_state state;
    bool for_group; /* it was sent to the batch step's process group */
    bool passed;    /* one has been passed on, at any time */
    bool strayed;   /* one that nothing explained, so that exit code 0 proves nothing */
    unsigned ticks; /* for which it has been held with no coordinator to ask */
};

bool term_is_held(const struct agent *agent);
void term_hold(struct agent *agent, enum term_state state, bool for_group);
void term_report(const struct agent *agent);
void term_settle(struct agent *agent, bool pass);
void term_obey(struct agent *agent, const struct message *order);
void term_count_tick(struct agent *agent);

#endif
