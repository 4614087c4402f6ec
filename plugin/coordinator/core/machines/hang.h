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
};

/* How long without a step is a hang, for that --auto-resume-hang. */
msec_t hang_threshold(const struct hang *hang, msec_t given, const struct memory *memory);

void hang_reset(struct hang *hang, msec_t now);
void hang_note_step(struct hang *hang, bool polled, bool moved);
void hang_forget_steps(struct hang *hang);
void hang_excuse(struct hang *hang);
/* At a glance, `passed` after the last. Returns whether a longer step has been learned. */
bool hang_count(struct hang *hang, struct out *out, struct memory *memory, msec_t passed,
                bool excused);
void hang_report(struct hang *hang, struct out *out, struct group *group, unsigned folder,
                 bool acting);

#endif
