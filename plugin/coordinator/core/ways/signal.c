#include "coordinator/core/ways/signal.h"

#include <signal.h>

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/ways/watching.h"

#define LOOK_PATIENCE (2 * SECOND)
#define ANSWER_PATIENCE (5 * SECOND)
#define PROMPT_SAVE (5 * SECOND)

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
    bool is_for_script = a->plan->settings.signal.script || a->handlers.for_stop.has_trap;
    return is_for_script ? fits_signal(a) : FIT_NO;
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
    handlers_begin_signal(&a->handlers);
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
             handlers_name_signals(&a->handlers, a->plan).text, round->detail,
             round->count == 1 ? "it" : "them");
        record(&a->out, 0, "signal", -1, round->detail);
    }
    if (round->count > 0 || a->stop.signal.at) { /* a second signal may find nobody left */
        stop_note_signal(&a->stop, round, !job_is_ending(&a->job));
        stopping_drain(a);
    } else if (round->pending > 0 || a->step_ends.has_unchecked_loss) {
        /* A slow agent may have signalled, and a lost one's program has not ended by itself. */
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

static msec_t last_asked_at(const struct attempt *a)
{
    return larger(a->stop.cause.since, larger(requests_last_taken(&a->requests, REQUEST_REQUEUE),
                                              requests_last_taken(&a->requests, REQUEST_STOP)));
}

/* Some programs take the signal to mean "save, and go on". That looks like a slow exit for as long
 * as it lasts, so the stop stands, and only a further wish for one moves it. */
static void mind_carrying_on(struct attempt *a)
{
    bool owes_signal = a->stop.signal.at < last_asked_at(a);
    bool request_is_met =
        requests_own_stop(a) && is_undecided(a) && has_saved_since_signal(a, false);
    if (a->stop.cause.guessed || (!owes_signal && !request_is_met) || !await_carrying_on(a))
        return;
    if (owes_signal) {
        send_signal(a);
        return;
    }
    tell(&a->out, "the program has saved, and carries on; stopping it");
    stopping_cut(a);
}

/* A handler may do anything, such as print a stack. Then the program saves when it always does. */
static void mind_periodic_saves(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        bool is_known_to_save = a->plan->signal_given || f->memory.signal_saves ||
                                handlers_follow_recipes(&a->handlers);
        bool is_no_answer = f->watch.on_beat && f->watch.seen_at > a->stop.signal.at + PROMPT_SAVE;
        if (a->stop.state == STOP_DRAINING && is_undecided(a) && !is_known_to_save && is_no_answer)
            watching_stop_after_last(a, f);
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
    mind_periodic_saves(a);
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

/* SIGKILL is nothing that a handler does, and somebody's SIGTERM may be the cause as well. GROMACS
 * saves, and then exits 1. */
static bool has_crashed(const struct attempt *a)
{
    int status = a->stop.signal.status;
    bool was_killed = status == SIGKILL || status == (128 + SIGKILL) << 8;
    bool has_saved = handlers_follow_recipes(&a->handlers) && has_saved_since_signal(a, false);
    return status && !was_killed && !a->terms.came && !has_saved && a->plan->dir_given &&
           !a->stop.way.script_in_charge && !job_is_ending(&a->job);
}

static struct stop_result judge(const struct attempt *a)
{
    bool answered = a->stop.drained || has_requeued_since_signal(a);
    bool is_out_of_sight = !a->plan->dir_given && !a->verdict.progressed;
    return (struct stop_result){
        .finished = a->stop.drained && !job_is_ending(&a->job) && all_have_finished(a),
        .trusted = answered && is_out_of_sight,
        .harmed = answered && has_crashed(a),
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
