#include "coordinator/core/machines/handlers.h"

#define IDLE_PATIENCE (3 * SECOND)

struct message handlers_question(const struct signal_choice *signal)
{
    return (struct message){ .type = MSG_PROBE, .a = signal->script, .b = signal->number };
}

void handlers_forget(struct handlers *handlers)
{
    handlers->for_stop = (struct stop_count){ .count = -1 };
}

/* The ranks of a program that is just starting install their handlers one by one. */
void handlers_take_count(struct handlers *handlers, int64_t count, msec_t at)
{
    struct stop_count *last = &handlers->for_stop;
    last->steady = last->count < 0 || last->count == count;
    last->count = count;
    last->at = at;
}

void handlers_put_off_signal(struct handlers *handlers, msec_t until)
{
    handlers->for_stop.signal_from = until;
}

void handlers_begin_look(struct handlers *handlers, msec_t now)
{
    if (!handlers->for_stop.look_since)
        handlers->for_stop.look_since = now;
}

void handlers_say_none(struct handlers *handlers, struct out *out, const struct plan *plan)
{
    const struct signal_choice *signal = &plan->settings.signal;
    if (!handlers->for_stop.said_none)
        tell(out, "no program has attached, and %s SIG%s; watching %s for checkpoints",
             signal->script ? "the batch script has no trap for" : "none handles",
             signal_name(signal->number), plan->dir);
    handlers->for_stop.said_none = true;
}

void handlers_count_idly(struct handlers *handlers, struct out *out, const struct agents *agents,
                         const struct signal_choice *signal)
{
    static const struct agents nobody;
    round_start(&handlers->idle.round, out, signal->number ? agents : &nobody,
                handlers_question(signal), false);
}

void handlers_await_idle_count(struct handlers *handlers, struct out *out)
{
    struct idle_count *idle = &handlers->idle;
    if (!idle->round.open || !round_await(&idle->round, out, IDLE_PATIENCE))
        return;
    idle->count = idle->round.count;
    idle->at = idle->round.since;
}
