/* What Slurm says of the job, and what a SIGTERM meant. A signal does not tell its cause; the job's
 * record does. */
#include <signal.h>

#include "coordinator/core/parts.h"

#define LOOKUP_GAP (SECOND / 4)
#define RETRY_GAP (5 * SECOND)
#define ANSWER_PATIENCE (2 * SECOND)

bool job_is_ending(const struct attempt *a)
{
    return a->job.kill_at != NEVER;
}

bool job_is_fresh(struct attempt *a, msec_t since)
{
    if (a->job.seen_at >= since || job_is_ending(a))
        return true;
    a->job.stale |= !a->job.loading || a->job.asked_at < since;
    return false;
}

/* A SIGTERM that is not passed on is dropped: the stop ends the programs in its own way. One that
 * has reached them anyway stays held, and keeps their agent from exiting. */
static void settle(struct attempt *a, struct peer *peer, bool pass)
{
    if (pass || !peer->hit)
        peer_send(a, peer, (struct message){ .type = MSG_PASS_TERM, .a = !pass });
    a->hit |= peer->hit && !pass;
    a->job.passed_term |= pass && peer->lead;
    a->job.dropped_term |= !pass;
    if (pass || !peer->hit)
        peer->term_at = 0;
}

void job_settle_terms(struct attempt *a, bool pass)
{
    for (struct peer *peer = NULL; (peer = peers_after(a, peer));) {
        if (peer->term_at)
            settle(a, peer, pass);
    }
    a->job.term_at = 0;
}

void job_termed(struct attempt *a, struct peer *peer, bool hit)
{
    peer->term_at = a->now;
    peer->hit = hit;
    /* The deadline has yet to say whether a job out of time is ours to stop. */
    if (a->job.view.state == JOB_IS_TIMED_OUT && a->verdict == VERDICT_NONE)
        return;
    if (a->verdict == VERDICT_LEAVE || job_is_ending(a)) {
        settle(a, peer, a->verdict == VERDICT_LEAVE);
        return;
    }
    if (!a->job.term_at)
        a->job.term_at = a->now;
    a->job.stale = true;
    a->job.retry_at = 0;
    a->requeue.not_before = 0;
}

static void leave_cancelled(struct attempt *a)
{
    /* If the script's SIGTERM may have been dropped, it is for us to end it. */
    bool dropped = a->job.dropped_term || a->plan->taking_over;
    if (a->verdict != VERDICT_LEAVE) {
        tell(a, "%s; its checkpoints stay in %s",
             a->plan->local ? "the run was interrupted, so it is not started again"
                            : "the job was cancelled, so it is not requeued",
             a->plan->dir);
        report_end(a, "cancelled");
    }
    a->verdict = VERDICT_LEAVE;
    a->cause = REASON_NONE;
    a->requeue.state = REQUEUE_NONE;
    if ((dropped || a->phase > PHASE_RUNNING) && a->phase < PHASE_ENDING)
        stop_end(a);
    job_settle_terms(a, true);
}

static void take_ending(struct attempt *a, enum job_state state)
{
    struct job *job = &a->job;
    if (!job_is_ending(a))
        job->kill_at = (job->term_at ? job->term_at : a->now) + a->plan->kill_wait;
    if (state == JOB_IS_CANCELLED) {
        leave_cancelled(a);
        return;
    }
    if (state == JOB_IS_REQUEUED)
        a->requeue.state = REQUEUE_DONE;
    if (a->verdict == VERDICT_NONE)
        stop_want(a, state == JOB_IS_TIMED_OUT                         ? REASON_TIMEOUT
                     : state == JOB_IS_PREEMPTED || job->view.in_grace ? REASON_PREEMPT
                                                                       : REASON_REQUEUE);
    /* The deadline has yet to say whether a job out of time is ours to stop. */
    if (state != JOB_IS_TIMED_OUT || a->verdict != VERDICT_NONE)
        job_settle_terms(a, a->verdict == VERDICT_LEAVE);
}

/* The job runs on, so the SIGTERMs that this view covers were somebody's own. */
static void take_stray_terms(struct attempt *a)
{
    const struct signal_choice *signal = &a->plan->settings.signal;
    if (!a->job.term_at || a->job.stale)
        return;
    a->job.term_at = 0;
    if (a->guessed && a->phase == PHASE_RUNNING)
        stop_call_off(a);
    if (signal->number == SIGTERM && a->phase == PHASE_RUNNING)
        listening_asked(a);
    else
        job_settle_terms(a, a->phase == PHASE_RUNNING || a->phase >= PHASE_ENDING ||
                                (signal->number != SIGTERM && !a->guessed));
}

void job_take_view(struct attempt *a, const struct job_view *view)
{
    struct job *job = &a->job;
    bool moved = view->end > job->view.end + SECOND * (job->view.end != NEVER) ||
                 view->end < job->view.end - SECOND;
    job->view = *view;
    a->deadline.dirty = a->moved = true;
    if (view->state > JOB_IS_SUSPENDED) {
        take_ending(a, view->state);
        return;
    }
    if (moved)
        peers_send(a,
                   (struct message){ .type = MSG_LIMIT, .a = view->end == NEVER ? 0 : view->end });
    if (moved && !view->in_grace && view->state == JOB_IS_RUNNING)
        tell(a, "the time limit has moved: %s%s",
             view->end == NEVER ? "there is none now" : SHOW(view->end - a->now),
             view->end == NEVER ? "" : " are left");
    if (view->in_grace && a->verdict != VERDICT_LEAVE) {
        stop_want(a, REASON_PREEMPT);
        job_settle_terms(a, false);
    } else {
        take_stray_terms(a);
    }
}

void job_event(struct attempt *a, const struct event *event)
{
    struct job *job = &a->job;
    job->loading = false;
    if (!event->error) {
        job->complained = false;
        job->seen_at = job->asked_at;
        /* An answer that was overtaken by our own requeue is no news. */
        if (!job_is_ending(a) || event->job.state > JOB_IS_SUSPENDED)
            job_take_view(a, &event->job);
        return;
    }
    if (!job->complained)
        tell(a, "Slurm does not answer (%s); keeping to the limit as last seen, and asking again",
             event->error);
    job->complained = job->stale = true;
    job->retry_at = a->now + (job->term_at ? SECOND : RETRY_GAP) + jitter(a, SECOND);
}

void job_advance(struct attempt *a)
{
    struct job *job = &a->job;
    if (job_is_ending(a))
        return;
    if (job->term_at && !a->cause && a->phase == PHASE_RUNNING && a->verdict == VERDICT_NONE &&
        due(a, job->term_at + ANSWER_PATIENCE)) {
        tell(a, "SIGTERM came, and Slurm is slow to say why; asking for a checkpoint meanwhile");
        stop_set_cause(a, REASON_SIGNAL);
        a->guessed = true;
    }
    msec_t gap = job->stale ? LOOKUP_GAP : a->plan->poll_interval;
    if (job->stale && a->phase == PHASE_JUDGING && job->asked_at < a->phase_since)
        gap = 0;                          /* the job's end waits for this answer */
    if (a->requeue.state == REQUEUE_SENT) /* its answer has the job in it */
        return;
    if (job->loading || !due(a, job->asked_at + gap) || !due(a, job->retry_at))
        return;
    job->loading = true;
    job->stale = false;
    job->asked_at = a->now;
    emit(a, (struct action){ .type = ACTION_LOAD_JOB });
}
