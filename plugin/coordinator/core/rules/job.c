#include "coordinator/core/rules/job.h"

#include <signal.h>

#include "coordinator/core/moves/stopping.h"

#define LOOKUP_GAP (SECOND / 4)
#define ANSWER_PATIENCE (2 * SECOND)

/* The deadline has yet to say whether a job out of time is ours to stop. */
static bool awaits_deadline(const struct attempt *a)
{
    return a->job.view.state == JOB_IS_TIMED_OUT && is_undecided(a);
}

void on_termed(struct attempt *a, struct agent *agent, bool hit)
{
    terms_hold(&a->terms, agent, hit);
    if (awaits_deadline(a) || (is_left_alone(a) && !a->terms.let_through))
        return;
    if (is_left_alone(a) || job_is_ending(&a->job)) {
        terms_settle_one(&a->terms, &a->out, agent, is_left_alone(a));
        return;
    }
    terms_wonder(&a->terms, a->out.now);
    job_doubt(&a->job, true);
    requeue_hurry(&a->requeue);
}

void on_interrupted(struct attempt *a, const struct agent *agent)
{
    if (!a->terms.interrupted && is_running(a))
        tell_of_stray(a, "INT");
    terms_note_interrupt(&a->terms, agent);
}

void on_woken(struct attempt *a, const struct agent *agent)
{
    if (agent->lead && !job_is_ending(&a->job))
        job_doubt(&a->job, false);
    status_ring(&a->status);
}

static void leave_cancelled(struct attempt *a)
{
    /* If the script's SIGTERM may have been dropped, it is for us to end it. */
    bool dropped = a->terms.dropped || a->plan->taking_over;
    if (!is_left_alone(a)) {
        tell(&a->out, "%s; its checkpoints stay in %s",
             a->plan->local ? "the run was interrupted, so it is not started again"
                            : "the job was cancelled, so it is not requeued",
             a->plan->dir);
        verdict_record_why(&a->verdict, &a->out, "cancelled");
    }
    verdict_enter(&a->verdict, VERDICT_LEAVE);
    stop_drop_cause(&a->stop);
    requeue_enter(&a->requeue, REQUEUE_NONE);
    if (is_running(a) && dropped)
        stopping_cut(a);
}

static bool script_may_go_on(const struct attempt *a)
{
    if (is_stopping(a))
        return round_asks(&a->round, MSG_PAUSE) && round_is_owed_by(&a->round, a->agents.lead);
    return is_running(a) && lead_runs_script(a) && !a->life.script_ended && !a->terms.came_to_lead;
}

/* Slurm signals the steps before the script, which would run its next line if they ended first. */
void leave_rule(struct attempt *a)
{
    if (!is_left_alone(a) || script_may_go_on(a))
        return;
    if (is_stopping(a))
        stopping_end(a);
    terms_let_through(&a->terms, &a->out, &a->agents);
}

static enum reason cause_of_ending(const struct job_view *view)
{
    if (view->state == JOB_IS_TIMED_OUT)
        return REASON_TIMEOUT;
    return view->state == JOB_IS_PREEMPTED || view->in_grace ? REASON_PREEMPT : REASON_REQUEUE;
}

static void take_ending(struct attempt *a, const struct job_view *view)
{
    if (view->state == JOB_IS_REQUEUED)
        requeue_enter(&a->requeue, REQUEUE_DONE);
    if (is_undecided(a))
        stopping_want(a, cause_of_ending(view));
    if (!awaits_deadline(a) && !is_left_alone(a))
        settle_terms(a, false);
}

/* The job runs on, so the SIGTERMs that this view covers were somebody's own. */
static void take_stray_terms(struct attempt *a)
{
    bool is_our_signal = a->plan->settings.signal.number == SIGTERM;
    if (!a->terms.unexplained_since || a->job.stale)
        return;
    terms_explain(&a->terms);
    if (a->stop.cause.guessed && is_running(a))
        stopping_call_off(a, false);
    bool stop_serves_it = is_stopping(a) && (is_our_signal || a->stop.cause.guessed);
    if (!is_our_signal || !is_running(a))
        settle_terms(a, !stop_serves_it);
}

static void announce_limit(struct attempt *a, const struct job_view *view)
{
    bool has_limit = view->end != NEVER;
    agents_send(&a->agents, &a->out,
                (struct message){ .type = MSG_LIMIT, .a = has_limit ? view->end : 0 });
    if (!view->in_grace && view->state == JOB_IS_RUNNING)
        tell(&a->out, "the time limit has moved: %s%s",
             has_limit ? SHOW(view->end - a->out.now) : "there is none now",
             has_limit ? " are left" : "");
}

void on_view(struct attempt *a, const struct job_view *view)
{
    msec_t termed_at = a->terms.unexplained_since ? a->terms.unexplained_since : a->out.now;
    bool limit_moved = job_take_view(&a->job, view, termed_at + a->plan->kill_wait);
    deadline_outdate(&a->deadline);
    out_note_move(&a->out);
    if (limit_moved && job_view_runs(view))
        announce_limit(a, view);
    if (view->state == JOB_IS_CANCELLED) {
        leave_cancelled(a);
    } else if (!job_view_runs(view)) {
        take_ending(a, view);
    } else if (view->in_grace && !is_left_alone(a)) {
        stopping_want(a, REASON_PREEMPT);
        settle_terms(a, false);
    } else {
        take_stray_terms(a);
    }
}

void on_job(struct attempt *a, const struct event *event)
{
    if (event->error) {
        job_take_error(&a->job, &a->out, event->error, a->terms.unexplained_since != 0);
        return;
    }
    job_take_answer(&a->job);
    struct job_view view = job_view_after(a->plan, &a->job.view, &event->job);
    bool overtaken_by_requeue = job_is_ending(&a->job) && job_view_runs(&view);
    if (!overtaken_by_requeue)
        on_view(a, &view);
}

static void guess_cause(struct attempt *a)
{
    msec_t since = a->terms.unexplained_since;
    bool is_quiet = is_running(a) && is_undecided(a) && !a->stop.cause.reason;
    if (!since || !is_quiet || !due(&a->out, since + ANSWER_PATIENCE))
        return;
    tell(&a->out, "SIGTERM came, and Slurm is slow to say why; asking for a checkpoint meanwhile");
    stopping_set_cause(a, REASON_SIGNAL, true);
}

/* As the checkpoint signal, a SIGTERM wants a stop until one settles it: the first may be called
 * off. */
static void offer_held_terms(struct attempt *a)
{
    if (a->plan->settings.signal.number == SIGTERM && terms_await_stop(&a->terms, &a->agents))
        stopping_offer(a);
}

void job_rule(struct attempt *a)
{
    const struct job *job = &a->job;
    if (job_is_ending(job))
        return;
    guess_cause(a);
    offer_held_terms(a);
    if (job->loading || a->requeue.state == REQUEUE_SENT) /* its answer has the job in it */
        return;
    bool holds_up_the_end = a->life.state == LIFE_JUDGING && job->asked_at < a->life.since;
    msec_t gap = !job->stale ? a->plan->poll_interval : holds_up_the_end ? 0 : LOOKUP_GAP;
    if (due(&a->out, job->asked_at + gap) && due(&a->out, job->retry_at))
        job_load(&a->job, &a->out);
}
