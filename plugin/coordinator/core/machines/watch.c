#include "coordinator/core/machines/watch.h"

#include "util/text.h"

bool watch_has_new_finish(const struct watch *watch)
{
    return watch->finished_stamp > watch->finished_before;
}

void watch_reset(struct watch *watch, const struct look_result *found, int64_t best_step,
                 msec_t now)
{
    *watch = (struct watch){ .looking = watch->looking,
                             .asked_at = now,
                             .looked_at = now,
                             .took = found->took,
                             .fails_quietly = found->fails_quietly,
                             .stamp = found->stamp,
                             .best_step = best_step,
                             .finished_stamp = found->finished_stamp,
                             .finished_before = found->finished_stamp };
}

void watch_stir(struct watch *watch)
{
    watch->stirred = true;
}

void watch_look(struct watch *watch, struct out *out, unsigned folder, enum look depth)
{
    if (watch->looking)
        return;
    watch->looking = true;
    watch->stirred = false;
    watch->asked_at = out->now;
    emit(out, (struct action){ ACTION_LOOK, folder, .depth = depth });
}

bool watch_take_look(struct watch *watch, struct out *out, const struct look_result *found,
                     const char *error)
{
    watch->looking = false;
    watch->looked_at = watch->asked_at;
    if (error && !watch->complained)
        tell(out, "%s", error);
    watch->complained = error != NULL;
    if (error || !found->surveyed)
        return false;
    watch->took = found->took;
    watch->writing = found->writing;
    watch->did_not_fit = found->did_not_fit;
    watch->lacks_room = found->lacks_room;
    if (watch->seen_open && !watch->writing)
        watch->closed_at = out->now;
    watch->seen_open &= watch->writing;
    watch->finished_stamp = found->finished_stamp;
    return true;
}

void watch_learn_rhythm(struct watch *watch, struct memory *memory, const struct look_result *found,
                        msec_t started_at, bool asked)
{
    msec_t gap = (found->stamp - watch->stamp) / NANOSECONDS_PER_MSEC;
    if (!watch->seen_at || gap < SECOND / 2) /* files that come together are one checkpoint */
        return;
    msec_t beat = memory->period ? memory->period : watch->seen_at - started_at;
    watch->on_beat = gap > beat - beat / 5 && gap < beat + beat / 5;
    if (asked && !watch->on_beat)
        return;
    watch->gaps[watch->gap_count++ % COUNT_OF(watch->gaps)] = gap;
    memory->period = 0;
    for (size_t i = 0; i < COUNT_OF(watch->gaps); i++)
        memory->period = larger(memory->period, watch->gaps[i]);
}

bool watch_take_checkpoint(struct watch *watch, const struct look_result *found, msec_t now)
{
    bool is_progress = found->step < 0 || found->new_family || found->step > watch->best_step;
    watch->stamp = found->stamp;
    if (now > watch->seen_at + 2 * WATCH_SETTLE)
        watch->rushed_since = now;
    watch->seen_at = now;
    watch->seen_open = watch->writing;
    watch->passed_up = false;
    if (is_progress)
        watch->best_step = found->step;
    return is_progress;
}

void watch_forget_finish(struct watch *watch)
{
    watch->finished_before = watch->finished_stamp;
}

void watch_pass_up(struct watch *watch)
{
    watch->passed_up = true;
}
