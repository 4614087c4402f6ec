/* Agreeing on a step to save, without a collective.
 *
 * The agents hold every rank's next poll and read the steps; the target is the highest plus one.
 * Each rank then reports when it reaches the target, and waits. Only when all wait at the same step
 * are they told to save. Anything else lets them all go on, and the vote is held again. */
#ifndef CORE_MACHINES_VOTE_H
#define CORE_MACHINES_VOTE_H

#include "coordinator/core/base/out.h"

struct group;
struct rank;

enum vote_state {
    VOTE_NONE,
    VOTE_HOLD,
    VOTE_TARGET,
    VOTE_AGREED
};

struct ballot {
    bool reported;
    bool arrived;
};

struct vote {
    enum vote_state state;
    uint32_t id;
    int pending; /* ranks that have yet to report, or to arrive */
    int64_t step;
    bool under_way;   /* some rank had polled before it began */
    bool met_busy;    /* it has waited for a busy stretch, so its length is no step's */
    bool before_busy; /* its target is the step that the next busy stretch will follow */
    msec_t since;
    msec_t first_arrival; /* or 0 */
    msec_t not_before;
    unsigned failures; /* in a row */
};

bool vote_expects(const struct vote *vote, const struct rank *rank, const struct message *arrival);

void vote_start(struct vote *vote, struct out *out, const struct group *group, bool before_busy);
void vote_take_step(struct vote *vote, struct out *out, const struct group *group,
                    struct rank *rank, const struct message *report, const struct memory *memory);
void vote_take_arrival(struct vote *vote, struct out *out, const struct group *group,
                       struct rank *rank, int64_t step);
/* A vote that is `urgent`, as a stop's is, is always held again at once. */
void vote_take_miss(struct vote *vote, struct out *out, const struct group *group, uint32_t id,
                    bool urgent);
void vote_await_arrivals(struct vote *vote, struct out *out, const struct group *group,
                         bool urgent);
void vote_note_busy(struct vote *vote);
void vote_settle_purpose(struct vote *vote);

/* Gives the ranks that wait this answer. */
void vote_close(struct vote *vote, struct out *out, const struct group *group,
                struct message answer);
void vote_cancel(struct vote *vote, struct out *out, const struct group *group);
void vote_repeat(struct vote *vote, struct out *out, const struct group *group);
void vote_back_off(struct vote *vote, msec_t now, msec_t first);
void vote_forget_failures(struct vote *vote);
void vote_end_back_off(struct vote *vote);

#endif
