#include "coordinator/core/ways/signal.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/stopping.h"

#define LOOK_PATIENCE (2 * SECOND)
#define ANSWER_PATIENCE (5 * SECOND)

/* A count from before the agents came back to us has missed their programs. */
static msec_t count_since(const struct attempt *a)
{
    return larger(a->stop.cause.since, a->life.settled_at);
}

static enum fit fits_signal(const struct attempt *a)
{
    int64_t count = handler_count(a, count_since(a));
    if (count <= 0)
        return count == 0 ? FIT_NO : FIT_UNKNOWN;
    return a->handlers.for_stop.steady || job_is_ending(&a->job) ? FIT_YES : FIT_UNKNOWN;
}

static enum fit fits_script(const struct attempt *a)
{
    return a->plan->settings.signal.script ? fits_signal(a) : FIT_NO;
}

static void count(struct attempt *a)
{
    if (await_handlers(a, count_since(a)) > 0)
        count_handlers_again(a, a->out.now);
}

/* Only a *.finished file that is newer than the signal will prove that training has finished, so a
 * look comes first. */
static bool await_moment(struct attempt *a)
{
    const struct stop_count *counted = &a->handlers.for_stop;
    if (!job_is_ending(&a->job) && !due(&a->out, counted->signal_from))
        return false;
    handlers_begin_look(&a->handlers, a->out.now);
    return await_looks_until(a, counted->look_since, counted->look_since + LOOK_PATIENCE);
}

static void send_signal(struct attempt *a)
{
    EACH_FOLDER (a, f)
        watch_forget_finish(&f->watch);
    stop_end_recount(&a->stop, false);
    stop_enter(&a->stop, &a->out, STOP_ASKING);
    stopping_ask(a, (struct message){ .type = MSG_SIGNAL,
                                      .a = a->stop.way.script_in_charge,
                                      .b = a->plan->settings.signal.number });
}

static void begin_signal(struct attempt *a)
{
    if (await_moment(a))
        stopping_pause(a, &way_signal, a->plan->settings.signal.number);
}

static void begin_script(struct attempt *a)
{
    if (!await_moment(a))
        return;
    stop_take_way(&a->stop, &way_script);
    settle_terms(a, false);
    send_signal(a);
}

static void await_agents(struct attempt *a)
{
    const struct round *round = &a->round;
    if (!round_await(&a->round, &a->out, ANSWER_PATIENCE))
        return;
    if (round->count > 0) {
        tell(&a->out, "sent SIG%s to %s; waiting for %s to save and end",
             signal_name(a->plan->settings.signal.number), round->detail,
             round->count == 1 ? "it" : "them");
        record(&a->out, 0, "signal", -1, round->detail);
    }
    if (round->count > 0 || a->stop.signal.at) { /* a second signal may find nobody left */
        stop_note_signal(&a->stop, round, !job_is_ending(&a->job));
        stopping_drain(a);
    } else if (round->pending > 0) { /* an agent that is slow to answer may have signalled */
        stop_end_recount(&a->stop, true);
        stopping_drain(a);
    } else { /* the program ended by itself just before the signal; the stop is still wanted */
        stopping_call_off(a, true);
    }
}

static bool await_carrying_on(struct attempt *a)
{
    msec_t until = a->stop.since + UNSEEN_LINGER;
    EACH_FOLDER (a, f) {
        if (f->watch.writing)
            return false;
        if (f->watch.seen_at >= a->stop.since)
            until = f->watch.seen_at + LINGER;
    }
    return await_lingering(a, until);
}

static bool has_saved_since_signal(const struct attempt *a, bool and_rests)
{
    EACH_FOLDER (a, f) {
        bool has = f->watch.seen_at > a->stop.signal.at && !(and_rests && f->watch.writing);
        if (is_active(a, f) && !has)
            return false;
    }
    return true;
}

static void drain_again(struct attempt *a, bool lost_handler)
{
    stop_end_recount(&a->stop, lost_handler);
    stopping_ask(a, (struct message){ .type = MSG_DRAIN });
}

/* One that has ended on the signal is unfinished, however long the others take. */
static void call_off_if_all_are_there(struct attempt *a)
{
    if (!a->stop.signal.recount_since) {
        stop_begin_recount(&a->stop, a->out.now);
        round_drop(&a->round);
    }
    int64_t left = await_handlers(a, a->stop.signal.recount_since);
    if (left < 0)
        return;
    if (left < a->stop.signal.handlers) {
        drain_again(a, true);
        return;
    }
    tell(&a->out,
         "the program carries on after the signal, and there is time left; the stop is called off");
    stopping_refuse(a, "the program carried on after the signal, and no checkpoint was seen");
}

/* Some programs take the signal to mean "save, and go on". */
static void mind_carrying_on(struct attempt *a)
{
    const struct stop *stop = &a->stop;
    bool is_asked_for = stop->cause.reason == REASON_SIGNAL;
    if (stop->cause.guessed)
        return;
    /* A request that could not be called off must not use up the deadline's signal. */
    bool owes_signal = !is_asked_for && stop->signal.at < stop->cause.since;
    bool request_is_met =
        requests_own_stop(a) && is_undecided(a) && has_saved_since_signal(a, false);
    bool is_revocable = !stop->way.script_in_charge && !stop->signal.lost_handler;
    bool may_call_off = is_asked_for && is_undecided(a) && is_revocable;
    bool carries_on = (owes_signal || request_is_met || may_call_off) && await_carrying_on(a);
    if (carries_on && owes_signal) {
        send_signal(a);
    } else if (carries_on && request_is_met) {
        tell(&a->out, "the program has saved, and carries on; stopping it");
        stopping_cut(a);
    } else if (carries_on) {
        call_off_if_all_are_there(a);
    } else if (stop->signal.recount_since) {
        drain_again(a, stop->signal.lost_handler);
    }
}

static bool has_requeued_since_signal(const struct attempt *a)
{
    return a->stop.signal.before_requeue && a->requeue.state == REQUEUE_DONE;
}

/* Lightning saves, requeues the job, and trains on until Slurm's SIGTERM, which we keep from it. */
static void linger_signal(struct attempt *a)
{
    mind_carrying_on(a);
    bool requeued_itself =
        has_requeued_since_signal(a) && !a->requeue.ours && !a->job.view.in_grace;
    if (a->stop.state != STOP_DRAINING || !requeued_itself || !has_saved_since_signal(a, true))
        return;
    if (await_looks(a, ending_since(a) + SECOND))
        stopping_cut(a);
}

static bool all_have_finished(const struct attempt *a)
{
    bool finished = false;
    EACH_FOLDER (a, f) {
        if (!is_active(a, f))
            continue;
        if (!watch_has_new_finish(&f->watch))
            return false;
        finished = true;
    }
    return finished;
}

static struct stop_result judge(const struct attempt *a)
{
    bool answered = a->stop.drained || has_requeued_since_signal(a);
    bool is_out_of_sight = !a->plan->dir_given && !a->verdict.progressed;
    return (struct stop_result){
        .finished = a->stop.drained && !job_is_ending(&a->job) && all_have_finished(a),
        .trusted = answered && is_out_of_sight,
    };
}

const struct way way_signal = { .by_signal = true,
                                .fits = fits_signal,
                                .find_out = count,
                                .begin = begin_signal,
                                .ask = send_signal,
                                .await = await_agents,
                                .linger = linger_signal,
                                .judge = judge };

const struct way way_script = { .by_signal = true,
                                .script_in_charge = true,
                                .fits = fits_script,
                                .find_out = count,
                                .begin = begin_script,
                                .await = await_agents,
                                .linger = mind_carrying_on,
                                .judge = judge };
