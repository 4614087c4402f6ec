#include "coordinator/core/rules/watch.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/ways/watching.h"

#define GAP_MIN SECOND
#define GAP_MAX MINUTE
#define GAP_STIRRED (SECOND / 4)

static void take_checkpoint(struct attempt *a, struct folder *f, const struct look_result *found)
{
    bool first_since_signal = f->watch.seen_at <= a->stop.signal.at;
    watch_learn_rhythm(&f->watch, &f->memory, found, f->visit.started_at, !is_running(a));
    folder_note_checkpoint(f, !is_running(a), a->out.now);
    if (watch_take_checkpoint(&f->watch, found, a->out.now)) {
        f->memory.known_step = found->step;
        count_progress(a, f);
    }
    remember(a, f);
    record(&a->out, f->index, "seen", found->step, found->name);
    if (!is_running(a) && first_since_signal)
        tell(&a->out, "the program has saved %s", found->name);
}

static void stop_regress(struct attempt *a, const struct folder *f, const struct look_result *found)
{
    if (a->verdict.hopeless || !is_undecided(a) || a->life.state != LIFE_RUNNING)
        return;
    tell(&a->out,
         "the program has saved %s, %s %s that it was offered: it saves, but does not load. "
         "Stopping it before it replaces good checkpoints. To start afresh, pass --ckpt-from=none",
         found->regress, found->unloaded ? "and has not read the" : "which is below the",
         f->offer.path);
    tell(&a->out, "to make it load: %s", *a->handlers.advice ? a->handlers.advice : found->advice);
    record(&a->out, f->index, "unloaded", -1, found->regress);
    verdict_distrust_program(&a->verdict);
    stopping_give_up(a, "the program does not load its checkpoints");
}

void on_looked(struct attempt *a, struct folder *f, const struct event *event)
{
    const struct look_result *found = &event->found;
    verdict_note_files(&a->verdict, found);
    if (!watch_take_look(&f->watch, &a->out, found, event->error))
        return;
    if (found->regress)
        stop_regress(a, f, found);
    else if (found->stamp > f->watch.stamp)
        take_checkpoint(a, f, found);
    else if (found->advanced && !f->stage.progressed)
        count_progress(a, f);
}

/* Rarely while the limit is far, and never more than a twentieth of the time. */
static msec_t look_gap(const struct attempt *a, const struct folder *f)
{
    msec_t gap = clock_earlier(GAP_MAX, (a->deadline.limit.end - a->out.now) / 60);
    /* Early on, a program that does not load must be caught before it rotates its files away. */
    if (!f->visit.saved)
        gap = clock_earlier(gap, (a->out.now - f->visit.started_at) / 20);
    if (f->memory.period > 0)
        gap = clock_earlier(gap, f->memory.period / 2);
    if (f->watch.stirred)
        return larger(GAP_STIRRED, 20 * f->watch.took);
    if (f->watch.writing)
        gap = GAP_MIN;
    if (a->requests.count > 0)
        gap = clock_earlier(gap, 2 * GAP_MIN);
    return larger(is_running(a) ? larger(gap, GAP_MIN) : GAP_MIN, 20 * f->watch.took);
}

static msec_t next_look(const struct attempt *a, const struct folder *f)
{
    bool uses_library = f->group.size > 0;
    msec_t next =
        f->watch.asked_at + (uses_library && !a->stop.cause.reason ? GAP_MAX : look_gap(a, f));
    /* Once pruning has made what room it will, a look tells whether the next save would fit. */
    msec_t pruned_at = folder_periodic_since(f) + WATCH_SETTLE / 2;
    if (uses_library && f->visit.saved && f->watch.asked_at < pruned_at)
        return clock_earlier(next, pruned_at);
    return next;
}

void watch_rule(struct attempt *a, struct folder *f)
{
    if (!may_still_save(a) || is_left_alone(a) || !is_active(a, f))
        return;
    if (!f->watch.looking && due(&a->out, next_look(a, f)))
        look_at(a, f);
    watching_consider(a, f);
}
