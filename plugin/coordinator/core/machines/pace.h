/* How a group's first rank advances. */
#ifndef CORE_MACHINES_PACE_H
#define CORE_MACHINES_PACE_H

#include "coordinator/core/machines/group.h"

struct pace {
    bool trained; /* since the attempt, or its stage, began */
    int64_t step;
    msec_t moved_at; /* or 0 */
    int64_t from_step;
    msec_t from; /* when the stretch began that the rate will be taken over, or 0 */
    int64_t step_us;
    msec_t glanced;
    bool all_glanced;
    int64_t read_step;
    msec_t read_at; /* or 0, if a save or a busy stretch has come since */
};

void pace_reset(struct pace *pace, msec_t now);
void pace_forget_training(struct pace *pace);
/* Returns the least that a step has taken since the reading before, if that was after `since`;
 * else 0. */
msec_t pace_read(struct pace *pace, const struct out *out, int64_t step, bool training,
                 msec_t since);
void pace_interrupt(struct pace *pace);
void pace_take_step(struct pace *pace, const struct out *out, int64_t step);
void pace_glance_early(struct pace *pace, struct out *out, const struct group *group);

#endif
