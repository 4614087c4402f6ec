#include "coordinator/core/machines/handlers.h"

#define IDLE_PATIENCE (3 * SECOND)

struct message handlers_question(const struct plan *plan)
{
    const struct signal_choice *signal = &plan->settings.signal;
    enum probe whose = signal->script           ? PROBE_SCRIPT
                       : plan->trap_comes_first ? PROBE_EITHER
                                                : PROBE_PROGRAMS;
    return (struct message){ .type = MSG_PROBE, .a = whose, .b = signal->number };
}

void handlers_forget(struct handlers *handlers)
{
    handlers->for_stop = (struct stop_count){ .count = -1 };
}

/* The ranks of a program that is just starting install their handlers one by one. */
void handlers_take_count(struct handlers *handlers, const struct round *round)
{
    struct stop_count *last = &handlers->for_stop;
    last->steady = last->count < 0 || last->count == round->count;
    last->count = round->count;
    last->has_trap = round->program != 0;
    last->at = round->since;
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
                         const struct plan *plan, bool is_used)
{
    static const struct agents nobody;
    round_start(&handlers->idle.round, out, is_used ? agents : &nobody, handlers_question(plan),
                false);
}

void handlers_await_idle_count(struct handlers *handlers, struct out *out)
{
    struct idle_count *idle = &handlers->idle;
    if (!idle->round.open || !round_await(&idle->round, out, IDLE_PATIENCE))
        return;
    idle->count = idle->round.count;
    idle->at = idle->round.since;
}
