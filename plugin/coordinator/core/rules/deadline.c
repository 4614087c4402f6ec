#include "coordinator/core/rules/deadline.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/holes.h"
#include "coordinator/core/queries/timing.h"

#define KILL_MARGIN (3 * SECOND)
#define WRITER_MARGIN SECOND

static void update(struct attempt *a)
{
    const struct job_view *job = &a->job.view;
    msec_t given = a->plan->settings.lead;
    /* A step's limit stands once it has caused a stop, though its ranks leave. */
    if (!a->deadline.outdated || (a->deadline.limit.of_step && !is_running(a)))
        return;
    deadline_set(&a->deadline, timing_nearest_limit(a));
    if (given != TIME_AUTO && given >= job->length && !job->in_grace)
        deadline_say_lead(&a->deadline, &a->out, given, job->length, timing_lead(a, job->length));
}

static bool is_unheard(const struct attempt *a)
{
    return is_running(a) && !has_ranks(a);
}

static bool has_nothing_to_resume(const struct attempt *a)
{
    bool may_save = !is_unheard(a) || a->handlers.for_stop.count > 0 || a->terms.hit;
    return a->stop.cause.reason == REASON_TIMEOUT && !may_save && !has_work_saved(a) &&
           !hole_may_be_too_short(a);
}

static void leave_alone(struct attempt *a)
{
    deadline_say_nothing_to_resume(&a->deadline, &a->out, a->plan->dir);
    verdict_record_why(&a->verdict, &a->out, "nothing to resume from");
    verdict_enter(&a->verdict, VERDICT_LEAVE);
    stop_drop_cause(&a->stop);
    out_note_move(&a->out);
}

/* The job is left only once Slurm ends it: until then a first checkpoint may come, or more time.
 * Returns false if the folder does not answer, since it may hold one. */
static bool wait_or_leave(struct attempt *a)
{
    if (!job_is_ending(&a->job))
        deadline_say_nothing_to_resume(&a->deadline, &a->out, a->plan->dir);
    else if (await_looks(a, ending_since(a)))
        leave_alone(a);
    else if (due(&a->out, a->job.kill_at - a->plan->kill_wait / 2))
        return false;
    return true;
}

static void report_late(struct attempt *a)
{
    struct duration_text left = duration_show(a->deadline.limit.end - a->out.now);
    EACH_FOLDER (a, f) {
        if (f->save.failed && f->save.began >= a->stop.cause.since) {
            tell(&a->out,
                 "the limit is %s away, and no checkpoint could be made; the run goes back to its "
                 "last",
                 left.text);
            return;
        }
    }
    if (folder_is_past_total(current_folder(a)) && !is_writing(a)) {
        tell(&a->out,
             "the limit is %s away, and the program is past its last step, where it cannot be "
             "asked to save; the run goes back to its last checkpoint",
             left.text);
        return;
    }
    if (a->stop.cause.reason == REASON_TIMEOUT)
        note_missed_saves(a);
    bool has_saved = a->verdict.progressed && a->stop.state == STOP_DRAINING;
    tell(&a->out, "the limit is %s away, and the %s; a longer --ckpt-lead would give it time",
         left.text, has_saved ? "program has not ended" : "checkpoint is not done");
}

/* A requeued job still gets KillWait, so a save that is under way may finish in that. */
static void last_call(struct attempt *a)
{
    bool ending = job_is_ending(&a->job);
    if (ending && is_unheard(a) && await_handlers(a, ending_since(a)) < 0)
        return;
    if (has_nothing_to_resume(a) && wait_or_leave(a))
        return;
    bool saving = !is_unheard(a) || a->handlers.for_stop.count > 0 || is_writing(a);
    if (!ending && !saving) { /* with time for a last look */
        stopping_cut(a);
        return;
    }
    if (!ending)
        report_late(a);
    decide(a, false);
    settle_terms(a, false);
    if (a->verdict.state == VERDICT_RESUME && a->plan->resume_by == RESUME_BY_REQUEUE)
        requeue_want(&a->requeue, &a->out, a->plan);
    else if (!ending)
        stopping_cut(a);
}

static void mind_kill(struct attempt *a)
{
    msec_t margin = clock_earlier(KILL_MARGIN, a->plan->kill_wait / 4);
    if (is_undecided(a) && a->requeue.state != REQUEUE_DONE)
        last_call(a);
    if (!is_left_alone(a) && due(&a->out, a->job.kill_at - margin))
        stopping_cut(a);
}

static void mind_limit(struct attempt *a)
{
    const struct cause *cause = &a->stop.cause;
    const struct limit *limit = &a->deadline.limit;
    bool is_due = due(&a->out, limit->ask_at);
    if (!is_due && cause->reason == REASON_TIMEOUT && is_running(a)) {
        tell(&a->out, "there is time again, so the stop is called off");
        stopping_call_off(a, false);
    }
    if (is_due && stop_may_change_cause(&a->stop, REASON_TIMEOUT, false) && await_limit(a))
        stopping_want(a, REASON_TIMEOUT);
    if (a->deadline.said_nothing && has_nothing_to_resume(a))
        return;
    /* A save that is under way gets all the time that there is. */
    msec_t last =
        is_writing(a) ? larger(limit->last_call, limit->end - WRITER_MARGIN) : limit->last_call;
    if (cause->reason && due(&a->out, last) && await_limit(a))
        last_call(a);
}

void deadline_rule(struct attempt *a)
{
    update(a);
    if (is_left_alone(a) || !may_still_save(a))
        return;
    if (job_is_ending(&a->job))
        mind_kill(a);
    else if (is_undecided(a))
        mind_limit(a);
}
