#include "coordinator/core/machines/pace.h"

#define GLANCE_MIN (SECOND / 2)
#define RATE_SPAN SECOND

void pace_reset(struct pace *pace, msec_t now)
{
    *pace = (struct pace){ .trained = pace->trained, .step = -1, .glanced = now };
}

void pace_forget_training(struct pace *pace)
{
    pace->trained = false;
}

/* A vote sees only the rest of the step that it began in. With n steps between two readings, one
 * takes at least the (n + 1)th part of that time. */
msec_t pace_read(struct pace *pace, const struct out *out, int64_t step, bool training,
                 msec_t since)
{
    msec_t least = 0;
    if (training && pace->read_at > since && step > pace->read_step)
        least = awake_since(out, pace->read_at) /
                (clock_earlier(step - pace->read_step, INT32_MAX) + 1);
    pace->read_step = step;
    pace->read_at = training ? out->now : 0;
    return least;
}

void pace_interrupt(struct pace *pace)
{
    pace->read_at = 0;
}

void pace_take_step(struct pace *pace, const struct out *out, int64_t step)
{
    msec_t span = awake_since(out, pace->from);
    bool has_rate = pace->from && step > pace->from_step;
    pace->trained = true;
    pace->step = step;
    pace->moved_at = out->now;
    if (has_rate && span < RATE_SPAN)
        return;
    if (has_rate)
        pace->step_us = span * 1000 / (step - pace->from_step);
    pace->from_step = step;
    pace->from = out->now;
}

/* The watch for hangs looks every half minute, which would miss most of a short attempt. */
void pace_glance_early(struct pace *pace, struct out *out, const struct group *group)
{
    msec_t age = pace->glanced - group->formed_at;
    msec_t gap = GLANCE_MIN + (pace->moved_at ? age / 2 : age / 10);
    if (gap > STATUS_REFRESH || !due(out, pace->glanced + gap))
        return;
    pace->glanced = out->now;
    out_note_move(out);
    /* All of them once they train, for what they have on their GPUs. */
    if (pace->moved_at && !pace->all_glanced)
        group_send(group, out, (struct message){ .type = MSG_GLANCE });
    else
        client_tell(group->ranks[0].client, out, (struct message){ .type = MSG_GLANCE, .a = 1 });
    pace->all_glanced = pace->moved_at != 0;
}
