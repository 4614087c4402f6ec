#include "coordinator/core/ways/watching.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/resume.h"

#define RUSH_PATIENCE (10 * SECOND)

static enum fit fits(const struct attempt *a)
{
    (void)a;
    return FIT_YES;
}

static void drop_signal_from_outside(struct attempt *a)
{
    const char *name = signal_name(a->plan->settings.signal.number);
    tell(&a->out,
         "no program handles SIG%s, so the request is dropped. For a trap in the batch script, use "
         "--ckpt-signal=B:%s",
         name, name);
    settle_explained_terms(a, true);
    stopping_call_off(a, false);
}

/* Nobody can be asked, so the stop waits for a checkpoint or for a handler, if it can. */
static void begin(struct attempt *a)
{
    const struct cause *cause = &a->stop.cause;
    bool ending = job_is_ending(&a->job);
    bool requested = requests_own_stop(a) && !ending;
    bool from_outside = cause->reason == REASON_SIGNAL && !cause->guessed && !requested;
    if (requested)
        settle_explained_terms(a, true);
    const char *dead_end = requested ? await_dead_end(a, cause->since) : NULL;
    if (dead_end) {
        stopping_refuse(a, dead_end);
    } else if (from_outside) {
        drop_signal_from_outside(a);
    } else if (ending) {
        if ((!is_undecided(a) || a->requeue.state == REQUEUE_DONE) && !is_writing(a))
            stopping_cut(a);
    } else if (signal_is_used(a)) {
        handlers_say_none(&a->handlers, &a->out, a->plan);
        count_handlers_again(a, a->deadline.limit.end);
    }
}

/* The rest of this save, or the end of training, may be a moment behind; but some programs never
 * pause for so long. */
static bool await_rest_of_save(struct attempt *a, const struct folder *f)
{
    bool never_rests = f->watch.seen_at > f->watch.rushed_since + RUSH_PATIENCE;
    return is_only_active(a, f) && (never_rests || await_looks(a, f->watch.seen_at + WATCH_SETTLE));
}

/* A request need not wait for the last that fits. */
static void obey_request(struct attempt *a, const struct folder *f)
{
    const struct watch *watch = &f->watch;
    bool has_saved =
        a->stop.cause.reason && larger(watch->seen_at, watch->closed_at) > a->stop.cause.since;
    if (!has_saved || !due(&a->out, a->life.settled_at) || !await_rest_of_save(a, f))
        return;
    if (watch->writing || watch_has_new_finish(watch) || await_handlers(a, watch->seen_at) != 0)
        return;
    tell(&a->out, "the program has saved a checkpoint; stopping it");
    stopping_cut(a);
}

static bool is_last_that_fits(const struct attempt *a, const struct folder *f)
{
    msec_t period = f->memory.period;
    bool is_candidate = f->watch.seen_at && !f->watch.passed_up && a->verdict.progressed;
    return is_candidate && period > 0 &&
           f->watch.seen_at + period + period / 10 > a->deadline.limit.last_call;
}

/* What would be computed after the last checkpoint that fits is thrown away, so the job stops. */
void watching_stop_after_last(struct attempt *a, struct folder *f)
{
    struct watch *watch = &f->watch;
    enum reason cause = a->stop.cause.reason ? a->stop.cause.reason : REASON_TIMEOUT;
    if (!is_last_that_fits(a, f) || !await_rest_of_save(a, f))
        return;
    if (watch_has_new_finish(watch) || resume_obstacle(a, cause)) {
        watch_forget_finish(watch);
        watch_pass_up(watch);
        return;
    }
    /* A handler gets its chance, unless it has had it. */
    int64_t handlers = watch->writing ? -1 : is_running(a) ? await_handlers(a, watch->seen_at) : 0;
    if (handlers > 0)
        watch_pass_up(watch);
    if (handlers != 0 || !await_limit(a))
        return;
    tell(&a->out,
         "checkpoints come every %s, and the limit is %s away; stopping after this one, since "
         "the next would not fit",
         SHOW(f->memory.period), SHOW(a->deadline.limit.end - a->out.now));
    stopping_set_cause(a, cause, false);
    stopping_cut(a);
}

void watching_consider(struct attempt *a, struct folder *f)
{
    bool is_ours_to_stop = is_running(a) && is_undecided(a) && !job_is_ending(&a->job);
    if (!is_ours_to_stop || has_ranks(a))
        return;
    if (requests_want_stop(a))
        obey_request(a, f);
    if (is_running(a))
        watching_stop_after_last(a, f);
}

const struct way way_watch = { .fits = fits, .begin = begin };
