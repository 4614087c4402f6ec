#include "coordinator/core/machines/stop.h"

/* The first cause stands, unless it was only a request, or a preemption comes early, before
 * anything was done about it. */
bool stop_may_change_cause(const struct stop *stop, enum reason reason, bool is_early)
{
    enum reason old = stop->cause.reason;
    bool overtakes = reason == REASON_PREEMPT && is_early;
    return reason != old && (!old || old == REASON_SIGNAL || overtakes);
}

void stop_set_cause(struct stop *stop, struct cause cause)
{
    stop->cause = cause;
}

void stop_drop_cause(struct stop *stop)
{
    stop->cause.reason = REASON_NONE;
}

void stop_take_way(struct stop *stop, const struct way *way)
{
    stop->way = *way;
}

void stop_enter(struct stop *stop, struct out *out, enum stop_state state)
{
    stop->drained |= stop->state == STOP_DRAINING && state == STOP_LOOKING;
    stop->state = state;
    stop->since = out->now;
    out_note_move(out);
}

void stop_call_off(struct stop *stop, struct out *out, bool keep_cause)
{
    struct cause kept = { .reason = stop->cause.reason, .since = stop->cause.since };
    *stop = (struct stop){ .cause = keep_cause ? kept : (struct cause){ 0 } };
    out_note_move(out);
}

void stop_note_signal(struct stop *stop, const struct round *round, bool before_requeue)
{
    struct stop_signal *signal = &stop->signal;
    signal->at = round->since;
    if (round->count == 0)
        return;
    signal->before_requeue = before_requeue;
    signal->several |= round->program < 0;
}

void stop_note_ends(struct stop *stop, const struct round *drain)
{
    stop->signal.status = drain->status;
}
