#include "coordinator/core/queries/describe.h"

#include <string.h>

#include "coordinator/core/queries/resume.h"
#include "coordinator/core/queries/timing.h"
#include "util/text.h"

#define UNSEEN_PATIENCE (30 * MINUTE) /* for a program that shows us nothing */
#define RHYTHM_PATIENCE (2 * HOUR)    /* for one whose checkpoints have no known rhythm */

static bool uses_library(const struct folder *f)
{
    return f->group.size > 0 || f->offer.ours;
}

static bool has_checkpoint(const struct folder *f)
{
    return *f->offer.path || f->visit.saved;
}

static bool has_only_handlers(const struct attempt *a, const struct folder *f)
{
    return f->group.size == 0 && a->handlers.idle.count > 0;
}

static bool is_busy(const struct group *group)
{
    return group->size > 0 && group->ranks[0].client && group->ranks[0].busy;
}

static const char *way_of(const struct attempt *a, const struct folder *f)
{
    if (uses_library(f))
        return "handshake";
    if (has_only_handlers(a, f) || a->stop.way.by_signal)
        return "signal";
    return has_checkpoint(f) ? "watch" : "none";
}

static const char *state_of(const struct attempt *a, const struct folder *f)
{
    if (!is_running(a) || job_is_ending(&a->job))
        return "stopping";
    if (save_is_open(&f->save) || f->watch.writing)
        return "saving";
    if (is_busy(&f->group))
        return "busy";
    if (group_is_gone(&f->group))
        return "running";
    return f->pace.moved_at || f->visit.saved || has_only_handlers(a, f) ? "training" : "starting";
}

/* The watch for hangs excuses saves and busy stretches of any length; this, only of a likely one.
 */
static msec_t patience_with_ranks(const struct attempt *a, const struct folder *f, msec_t since)
{
    msec_t excused = a->out.now - since - f->hang.idle;
    if (is_busy(&f->group) || save_is_open(&f->save))
        excused = clock_earlier(excused, HOUR + 10 * (f->memory.busy_time + f->memory.save_time));
    return hang_threshold(&f->hang, a->plan->settings.hang, &f->memory) + larger(excused, 0);
}

/* Counts from `since`; 0 if there is nothing by which to tell. */
static msec_t patience_of(const struct attempt *a, const struct folder *f, msec_t since)
{
    /* A suspension does not count either. */
    msec_t from = a->out.now - since - awake_since(&a->out, larger(f->visit.started_at, since));
    if (f->group.present > 0)
        return patience_with_ranks(a, f, since);
    if (f->memory.period > 0)
        return from + 3 * f->memory.period + (f->visit.saved ? 5 * MINUTE : UNSEEN_PATIENCE);
    if (has_only_handlers(a, f))
        return 0;
    return from + (!uses_library(f) && has_checkpoint(f) ? RHYTHM_PATIENCE : UNSEEN_PATIENCE);
}

static void describe_next(const struct attempt *a, const struct folder *f, struct progress *out)
{
    const struct limit *limit = &a->deadline.limit;
    msec_t periodic = f->group.present > 0 ? timing_next_periodic(a, f) : NEVER;
    msec_t next = clock_earlier(periodic, limit->ask_at);
    out->limit = limit->end == NEVER ? 0 : limit->end;
    out->last_request = limit->ask_at == NEVER ? 0 : limit->ask_at;
    if (next == NEVER || !is_running(a) || a->stop.cause.reason)
        return;
    out->next_request = next;
    text_copy(out->next_reason, sizeof out->next_reason,
              reason_name(next == periodic ? REASON_INTERVAL : REASON_TIMEOUT));
}

struct progress describe_progress(const struct attempt *a, const struct folder *f)
{
    struct progress out = { .ranks = f->group.present,
                            .step = folder_step(f),
                            .total = f->memory.total,
                            .advanced = f->group.size > 0 ? f->pace.moved_at : f->watch.seen_at,
                            .step_us = group_is_gone(&f->group) ? 0 : f->pace.step_us,
                            .checkpoint_step = folder_saved_step(f),
                            .checkpoint_time = larger(f->saved_at, f->watch.seen_at) };
    out.patience = patience_of(a, f, out.advanced ? out.advanced : a->out.began);
    text_copy(out.state, sizeof out.state, state_of(a, f));
    text_copy(out.way, sizeof out.way, way_of(a, f));
    text_copy(out.stage, sizeof out.stage, f->name);
    describe_next(a, f, &out);
    out.resumes_left = resume_count_left(a);
    out.time_left = resume_time_left(a);
    return out;
}

static const char *ending_of(const struct attempt *a, bool refused_well)
{
    enum reason cause = a->stop.cause.reason;
    bool interrupted = !is_undecided(a) || job_is_ending(&a->job);
    if (a->life.state == LIFE_STARTING)
        return refused_well ? "finished" : "refused";
    if (a->verdict.state == VERDICT_SUPERSEDED)
        return "superseded";
    if (a->job.view.state == JOB_IS_CANCELLED)
        return "cancelled";
    if (is_left_alone(a))
        return "timeout";
    if (a->verdict.state == VERDICT_GIVE_UP && a->root->memory.stop_given)
        return "stop";
    if (interrupted && requests_own_stop(a))
        return "requeue";
    if (!is_undecided(a) && cause == REASON_REQUEUE && has_faulty_nodes(a))
        return "failure";
    if (interrupted && cause)
        return reason_name(cause);
    return a->life.script_ended && a->life.script_status == 0 ? "finished" : "failed";
}

static bool is_end_wanted(const struct attempt *a, const char *ending)
{
    bool stays_stopped = a->life.state == LIFE_STARTING && stop_still_holds(a);
    return a->job.view.state == JOB_IS_CANCELLED || stays_stopped || !strcmp(ending, "finished") ||
           !strcmp(ending, "stop") || !strcmp(ending, "superseded");
}

struct conclusion describe_conclusion(const struct attempt *a, bool refused_well)
{
    const struct folder *f = current_folder(a);
    struct conclusion out = {
        .resumes = a->verdict.state == VERDICT_RESUME || a->requeue.state == REQUEUE_DONE,
        .step = folder_step(f),
        .saved_step = folder_is_open(a->root) ? folder_saved_step(f) : -1,
    };
    text_copy(out.ending, sizeof out.ending, ending_of(a, refused_well));
    text_copy(out.stage, sizeof out.stage, f->name);
    out.is_wanted = is_end_wanted(a, out.ending);
    return out;
}

static const char *outcome_of(const struct attempt *a, const struct conclusion *conclusion)
{
    if (conclusion->resumes)
        return "requeued";
    if (!strcmp(conclusion->ending, "finished") || !strcmp(conclusion->ending, "cancelled"))
        return conclusion->ending;
    return a->life.crash_status || !strcmp(conclusion->ending, "failed") ? "failed" : "stopped";
}

struct progress describe_end(const struct attempt *a, const struct conclusion *conclusion,
                             const char *why)
{
    struct progress out = describe_progress(a, current_folder(a));
    text_copy(out.state, sizeof out.state, "ended");
    text_copy(out.outcome, sizeof out.outcome, outcome_of(a, conclusion));
    text_copy(out.ending, sizeof out.ending, *why ? why : conclusion->ending);
    if (strcmp(out.outcome, "finished") != 0)
        text_copy(out.go_on, sizeof out.go_on, command_to_go_on(a));
    out.next_request = 0;
    *out.next_reason = '\0';
    return out;
}
