/* For how long a group has made no step, and which of its ranks stopped first. */
#ifndef CORE_MACHINES_HANG_H
#define CORE_MACHINES_HANG_H

#include "coordinator/core/machines/group.h"

#define HANG_FACTOR 10 /* times as long as is usual */

struct hang {
    msec_t glanced;
    msec_t idle; /* time without a step, not counting a suspension */
    bool moved;
    unsigned moves; /* glances that found a new step, up to MOVES_TO_KNOW */
    bool stepped;   /* some rank has polled */
    bool warned;
    bool first_moves;     /* the last step that was seen was rank 0's */
    bool first_is_read;   /* it has answered since the last brief glance, and in kind */
    bool first_owes;      /* its answer to our last glance */
    int64_t first_step;   /* in the answer before; votes and early glances read it too */
    unsigned unread;      /* glances at all until the other ranks' steps can be compared again */
    bool was_partial;     /* `idle` has time in which only rank 0 was looked at */
    int64_t device_bytes; /* the group's, at the last glance at all */
};

/* How long without a step is a hang, for that --auto-resume-hang. */
msec_t hang_threshold(const struct hang *hang, msec_t given, const struct memory *memory);

void hang_reset(struct hang *hang, msec_t now);
void hang_note_step(struct hang *hang, bool polled, bool moved);
/* Before the group takes it. */
void hang_take_report(struct hang *hang, const struct group *group, const struct rank *rank,
                      const struct message *report);
void hang_forget_steps(struct hang *hang);
void hang_excuse(struct hang *hang);
/* At a glance, `passed` after the last. Returns whether a longer step has been learned. */
bool hang_count(struct hang *hang, struct out *out, struct memory *memory, msec_t passed,
                bool excused);
/* After hang_count: at rank 0 alone while that advances, and else at all ranks. */
void hang_glance(struct hang *hang, struct out *out, struct group *group, msec_t given,
                 const struct memory *memory);
void hang_report(struct hang *hang, struct out *out, struct group *group, unsigned folder,
                 bool acting);

#endif
