/* Checkpoints that other programs write: whether they are progress, and at what rhythm they come.
 * It polls, since on a network file system nothing tells of another node's writes. */
#include <inttypes.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

#define NANOS_PER_MSEC 1000000
#define GAP_MIN SECOND
#define GAP_MAX MINUTE
#define SETTLE SECOND

void watch_reset(struct folder *f, const struct sight *sight)
{
    f->watch = (struct watch){ .looking = f->watch.looking,
                               .asked_at = f->started_at,
                               .looked_at = f->started_at,
                               .took = sight->took,
                               .stamp = sight->stamp,
                               .finished_stamp = sight->finished_stamp,
                               .finished_before = sight->finished_stamp };
}

static void learn_rhythm(struct folder *f, msec_t gap)
{
    struct watch *watch = &f->watch;
    watch->gaps[watch->gap_count++ % COUNT_OF(watch->gaps)] = gap;
    f->memory.period = 0;
    for (size_t i = 0; i < COUNT_OF(watch->gaps); i++) {
        if (watch->gaps[i] > f->memory.period)
            f->memory.period = watch->gaps[i];
    }
}

static void take_checkpoint(struct attempt *a, struct folder *f, const struct sight *sight)
{
    struct watch *watch = &f->watch;
    msec_t gap = (sight->stamp - watch->stamp) / NANOS_PER_MSEC;
    /* Files that come together are one checkpoint. */
    if (watch->seen_at && gap >= SECOND / 2 && a->phase == PHASE_RUNNING)
        learn_rhythm(f, gap);
    bool first_since_signal = watch->seen_at <= a->signalled_at;
    watch->stamp = sight->stamp;
    watch->seen_at = a->now;
    watch->passed_up = false;
    f->saved = true;
    if (sight->step < 0 || sight->new_family || sight->step > watch->best_step) {
        watch->best_step = f->memory.known_step = sight->step;
        folder_progress(a, f);
    }
    folder_remember(a, f);
    record(a, f, "seen", sight->step, sight->name);
    if (a->phase != PHASE_RUNNING && first_since_signal)
        tell(a, "the program has saved %s", sight->name);
}

static void stop_regress(struct attempt *a, const struct folder *f, const struct sight *sight)
{
    if (a->hopeless || a->verdict != VERDICT_NONE || a->phase > PHASE_LOOKING)
        return;
    tell(a,
         "the program has saved %s, which is below the %s that it was offered: it saves, but does "
         "not load. Stopping it before it replaces good checkpoints. Have it load "
         "$AUTORESUME_CHECKPOINT, or pass --ckpt-from=none to start afresh",
         sight->regress, f->offered);
    stop_hopeless(a, "the program does not load its checkpoints");
}

void watch_event(struct attempt *a, struct folder *f, const struct event *event)
{
    struct watch *watch = &f->watch;
    const struct sight *sight = &event->sight;
    watch->looking = false;
    watch->looked_at = watch->asked_at;
    a->stop_file = sight->stop_file;
    if (event->error && !watch->complained)
        tell(a, "%s", event->error);
    watch->complained = event->error != NULL;
    if (event->error || !sight->surveyed)
        return;
    watch->took = sight->took;
    watch->writing = sight->writing;
    watch->finished_stamp = sight->finished_stamp;
    if (sight->regress)
        stop_regress(a, f, sight);
    else if (sight->stamp > watch->stamp)
        take_checkpoint(a, f, sight);
    else if (sight->advanced && !f->stage.progressed)
        folder_progress(a, f);
}

/* Where ranks have attached, our own commits tell all. */
static void look(struct attempt *a, struct folder *f)
{
    if (f->watch.looking)
        return;
    bool ended = a->phase >= PHASE_LOOKING || f->stage.state == STAGE_ENDED;
    f->watch.looking = true;
    f->watch.asked_at = a->now;
    emit(a, (struct action){ .type = ACTION_LOOK,
                             .folder = f->index,
                             .count = f->size > 0 ? LOOK_BRIEF
                                      : ended     ? LOOK_AT_REST
                                                  : LOOK_FULL });
}

bool watch_is_fresh(struct attempt *a, msec_t since)
{
    bool fresh = true;
    EACH_FOLDER (a, f) {
        fresh &= !f->opening; /* which is a look too */
        if (!f->open || !folder_is_active(a, f) || f->watch.looked_at > since)
            continue;
        fresh = false;
        if (due(a, since + 1))
            look(a, f);
    }
    return fresh;
}

/* Rarely while the limit is far, and never more than a twentieth of the time. */
static msec_t look_gap(const struct attempt *a, const struct folder *f)
{
    msec_t gap = clock_earlier(GAP_MAX, (a->deadline.end - a->now) / 60);
    /* Early on, a program that does not load must be caught before it rotates its files away. */
    if (!f->saved)
        gap = clock_earlier(gap, (a->now - f->started_at) / 20);
    if (f->memory.period > 0)
        gap = clock_earlier(gap, f->memory.period / 2);
    if (a->command_count > 0)
        gap = clock_earlier(gap, 2 * GAP_MIN);
    if (a->phase != PHASE_RUNNING || gap < GAP_MIN)
        gap = GAP_MIN;
    return gap > 20 * f->watch.took ? gap : 20 * f->watch.took;
}

static bool is_only_active(const struct attempt *a, const struct folder *f)
{
    EACH_FOLDER (a, other) {
        if (other != f && folder_is_active(a, other))
            return false;
    }
    return true;
}

static bool is_last_that_fits(const struct attempt *a, const struct folder *f)
{
    msec_t period = f->memory.period;
    return f->watch.seen_at && !f->watch.passed_up && period > 0 && a->progressed &&
           f->watch.seen_at + period + period / 10 > a->deadline.last_call;
}

/* What would be computed after the last checkpoint that fits is thrown away, so the job stops. */
static void consider_stopping(struct attempt *a, struct folder *f)
{
    struct watch *watch = &f->watch;
    enum reason cause = a->cause ? a->cause : REASON_TIMEOUT;
    /* The rest of this save, or the end of training, may be a moment behind. */
    if (!is_last_that_fits(a, f) || !is_only_active(a, f) ||
        !watch_is_fresh(a, watch->seen_at + SETTLE))
        return;
    if (watch->finished_stamp > watch->finished_before || verdict_obstacle(a, cause)) {
        watch->finished_before = watch->finished_stamp;
        watch->passed_up = true;
        return;
    }
    int64_t handlers = watch->writing ? -1 : listening_count(a, watch->seen_at);
    watch->passed_up = handlers > 0;
    if (handlers != 0 || !deadline_is_confirmed(a))
        return;
    tell(a,
         "checkpoints come every %s, and the limit is %s away; stopping after this one, since "
         "the next would not fit",
         SHOW(f->memory.period), SHOW(a->deadline.end - a->now));
    stop_set_cause(a, cause);
    stop_cut(a);
}

/* A command need not wait for the last that fits. */
static void consider_obeying(struct attempt *a, struct folder *f)
{
    struct watch *watch = &f->watch;
    if (!a->cause || watch->seen_at <= a->cause_since || !due(a, a->settled_at) ||
        !is_only_active(a, f) || !watch_is_fresh(a, watch->seen_at + SETTLE) || watch->writing ||
        watch->finished_stamp > watch->finished_before || listening_count(a, watch->seen_at) != 0)
        return;
    tell(a, "the program has saved a checkpoint; stopping it");
    stop_cut(a);
}

void watch_advance(struct attempt *a, struct folder *f)
{
    if (a->phase > PHASE_DRAINING || a->verdict == VERDICT_LEAVE || !folder_is_active(a, f))
        return;
    msec_t next = f->watch.asked_at + (f->size == 0 || a->cause ? look_gap(a, f) : GAP_MAX);
    /* Once pruning has made what room it will, a look tells whether the next save would fit. */
    if (f->size > 0 && f->saved && f->watch.asked_at < f->periodic_since + SETTLE / 2)
        next = clock_earlier(next, f->periodic_since + SETTLE / 2);
    if (!f->watch.looking && due(a, next))
        look(a, f);
    if (a->phase != PHASE_RUNNING || a->verdict != VERDICT_NONE || groups_have_ranks(a) ||
        job_is_ending(a))
        return;
    if (commands_want_stop(a))
        consider_obeying(a, f);
    if (a->phase == PHASE_RUNNING)
        consider_stopping(a, f);
}
