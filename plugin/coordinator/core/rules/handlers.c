#include "coordinator/core/rules/handlers.h"

#include "coordinator/core/queries/timing.h"

#define PATIENCE (3 * SECOND)
#define GAP_MIN (2 * SECOND)
#define GAP_MAX (5 * MINUTE)

void on_done(struct attempt *a, struct agent *agent, const struct message *done)
{
    if (round_take_answer(&a->handlers.idle.round, agent, done)) {
        handlers_take_recipe(&a->handlers, &a->out, a->plan, done);
        return;
    }
    if (blame_take_answer(&a->blame, agent, done) || !round_take_answer(&a->round, agent, done))
        return;
    if (round_asks(&a->round, MSG_SIGNAL))
        handlers_take_signalled(&a->handlers, done);
    if (!round_counts_handlers(&a->round))
        return;
    handlers_take_recipe(&a->handlers, &a->out, a->plan, done);
    agent_note_handlers(agent, done->a > 0 || done->step > 0);
    if (agent->step_end)
        deadline_outdate(&a->deadline);
}

void idle_count_rule(struct attempt *a)
{
    const struct idle_count *idle = &a->handlers.idle;
    handlers_await_idle_count(&a->handlers, &a->out);
    bool is_quiet = is_running(a) && !a->stop.cause.reason;
    if (idle->round.open || !is_quiet || has_ranks(a))
        return;
    /* Programs install their handlers as they start. */
    msec_t start = current_folder(a)->visit.started_at;
    msec_t last = larger(idle->round.since, start);
    if (due(&a->out, last + clock_earlier(GAP_MAX, GAP_MIN + (last - start) / 2)))
        handlers_count_idly(&a->handlers, &a->out, &a->agents, a->plan, signal_is_used(a));
}

void stop_count_rule(struct attempt *a)
{
    if (!round_counts_handlers(&a->round) || !round_await(&a->round, &a->out, PATIENCE))
        return;
    /* A program that has only just started is given half of the time that can be spared. */
    bool has_just_started = a->handlers.for_stop.count == 0 && a->round.count > 0;
    bool is_our_lead =
        a->stop.cause.reason == REASON_TIMEOUT && a->plan->settings.lead == TIME_AUTO;
    if (has_just_started && is_our_lead && timing_need(a) > 0) {
        msec_t spare = a->deadline.limit.last_call - timing_need(a) - a->out.now;
        handlers_put_off_signal(&a->handlers, a->out.now + spare / 2);
    }
    handlers_take_count(&a->handlers, &a->round);
}
