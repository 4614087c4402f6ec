#include "coordinator/core/machines/estimates.h"

static msec_t worst_of_late(msec_t before, msec_t measured)
{
    measured = clock_earlier(larger(measured, 1), DURATION_MAX);
    return larger(measured, before - (before - measured) / 10);
}

void estimate_save(struct memory *memory, msec_t length)
{
    memory->save_time = worst_of_late(memory->save_time, length);
    memory->save_count++;
}

void estimate_missed_save(struct memory *memory, msec_t lead)
{
    memory->save_time = larger(memory->save_time, lead);
    memory->save_count = 1;
}

void estimate_step(struct memory *memory, msec_t length)
{
    memory->step_time = worst_of_late(memory->step_time, length);
}

bool estimate_busy(struct memory *memory, int64_t step, msec_t length)
{
    if (step < 0 || (step == memory->busy_step && length <= memory->busy_time))
        return false;
    memory->busy_time = worst_of_late(memory->busy_time, length);
    /* One that a stop has skipped leaves a multiple. */
    int64_t gap = step - memory->busy_step;
    bool keeps_rhythm = memory->busy_every && gap % memory->busy_every == 0;
    if (memory->busy_step > 0 && gap > 0 && !keeps_rhythm)
        memory->busy_every = gap;
    memory->busy_step = step;
    return true;
}

int64_t estimate_next_busy_step(const struct memory *memory, int64_t after)
{
    int64_t every = larger(memory->busy_every, 1);
    int64_t next;
    if (after < 0 || __builtin_add_overflow(after, every, &next))
        return larger(after, 0);
    int64_t phase = (next - memory->busy_step) % every;
    return next - (phase < 0 ? phase + every : phase);
}
