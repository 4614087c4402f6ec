/* The script's end, the requeue, and the last word to the lead agent. */
#include <inttypes.h>
#include <signal.h>
#include <sys/wait.h>

#include "coordinator/core/parts.h"
#include "launch/launch.h"

#define TRAP_PATIENCE (30 * SECOND)
#define ANSWER_PATIENCE (10 * SECOND)
#define TRASH_PATIENCE (5 * MINUTE)
#define RETRY_MAX (8 * SECOND)
#define RETRIES_MAX 10000

void ending_script(struct attempt *a, struct peer *peer, int status)
{
    /* As a node goes down, its agent may outlive its task by a moment. */
    peer->farewell = !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
    if (!peer->lead)
        return;
    a->script_ended = true;
    a->script_status = status;
}

void ending_resubmit(struct attempt *a, struct seat *seat)
{
    seat->resubmitting = true;
    a->resubmit_since = a->now;
}

/* One interruption gives one continuation, and a cancelled or stopped run gives none. */
static void answer_resubmits(struct attempt *a)
{
    bool stopping = a->phase > PHASE_RUNNING && a->phase != PHASE_JUDGING;
    if (!a->resubmit_since || (!stopping && !job_is_fresh(a, a->resubmit_since) &&
                               !due(a, a->resubmit_since + ANSWER_PATIENCE)))
        return;
    a->resubmit_since = 0;
    bool drop = stopping || (job_is_ending(a) && (a->verdict != VERDICT_LEAVE ||
                                                  a->job.view.state == JOB_IS_CANCELLED));
    a->resubmitted |= !drop;
    for (const struct peer *peer = NULL; (peer = peers_after(a, peer));) {
        for (struct seat *seat = peer->seats; seat; seat = seat->next) {
            if (seat->resubmitting && drop)
                seat_refuse(a, seat,
                            a->verdict == VERDICT_LEAVE     ? "the job was cancelled"
                            : a->verdict == VERDICT_GIVE_UP ? "the run is to stop here"
                                                            : "autoresume continues the job");
            else if (seat->resubmitting)
                seat_send(a, seat, (struct message){ .type = MSG_CONTINUE });
            seat->resubmitting = false;
        }
    }
}

/* What may go to work that nothing depends on. */
static msec_t spare_time(const struct attempt *a)
{
    msec_t end = job_is_ending(a) ? a->job.kill_at : a->deadline.end;
    return end == NEVER ? NEVER : (end - a->now) / 2;
}

void ending_finish(struct attempt *a, int code)
{
    const struct plan *plan = a->plan;
    struct fields room;
    struct message finish = { .type = MSG_FINISH, .a = code };
    if (a->verdict == VERDICT_RESUME && plan->again == AGAIN_RERUN)
        message_add(&finish, &room, "%" PRIu32 ":%" PRIu32 ":%" PRIu32, plan->attempt + 1,
                    plan->first_job, plan->job);
    finish.b = plan->below_script && code == EXIT_UNFINISHED;
    for (const struct peer *peer = NULL; code != FINISH_QUIETLY && (peer = peers_after(a, peer));) {
        if (!peer->lead)
            peer_send(a, peer, (struct message){ .type = MSG_OVER });
    }
    if (code != FINISH_QUIETLY)
        report_conclusion(a, code);
    /* With no further attempt to empty the trash, it is worth waiting for. */
    bool last = a->verdict != VERDICT_RESUME && !job_is_ending(a);
    msec_t patience = last ? clock_earlier(TRASH_PATIENCE, (a->deadline.end - a->now) / 2) : 0;
    emit(a, (struct action){ .type = ACTION_FINISH,
                             .count = patience,
                             .length = spare_time(a),
                             .peer = a->lead ? a->lead->id : 0,
                             .message = code == FINISH_QUIETLY ? NULL : &finish });
    enter(a, PHASE_OVER);
}

void ending_requeue_now(struct attempt *a)
{
    if (a->requeue.state == REQUEUE_NONE && a->plan->again == AGAIN_REQUEUE) {
        a->requeue.state = REQUEUE_WANTED;
        a->moved = true;
    }
}

void ending_requeued(struct attempt *a, const struct event *event)
{
    struct requeue *requeue = &a->requeue;
    if (requeue->state != REQUEUE_SENT)
        return;
    requeue->state = REQUEUE_WANTED;
    if (!event->error && event->job.state > JOB_IS_SUSPENDED)
        job_take_view(a, &event->job);
    if (requeue->state != REQUEUE_WANTED)
        return;

    const char *why = event->error ? event->error : "it had no effect";
    if (event->final || requeue->failures >= RETRIES_MAX) {
        tell(a, "Slurm refuses to requeue the job (%s). The run is unfinished", why);
        verdict_tell_how_to_go_on(a);
        report_end(a, why);
        a->verdict = VERDICT_GIVE_UP;
        requeue->state = REQUEUE_NONE;
        if (!job_is_ending(a))
            stop_cut(a);
        return;
    }
    if (requeue->failures == 0)
        tell(a, "the requeue did not go through (%s); trying again until it does", why);
    /* Jobs that share a deadline must not all come back to the controller at once. */
    msec_t gap = clock_earlier(RETRY_MAX, SECOND << clock_earlier(requeue->failures++, 8));
    requeue->not_before = a->now + gap / 2 + jitter(a, gap / 2);
}

static void end_by_itself(struct attempt *a)
{
    struct folder *root = a->folders[0];
    struct status_text how = status_show(a->script_status);
    /* Not if it has requeued itself, or Slurm has: then there is more to do. */
    if (a->script_status == 0 && a->job.seen_at >= a->phase_since && !job_is_ending(a) &&
        !a->job.passed_term && !a->plan->below_script) {
        EACH_FOLDER (a, f)
            claims_note_end(a, f);
        root->memory.finished = true;
        root->memory.completions++;
        folder_remember(a, root);
    }
    if (a->verdict == VERDICT_NONE) {
        const char *hint = a->script_status && a->plan->settings.resume &&
                                   !verdict_allows(a, REASON_FAILURE) && !a->job.passed_term
                               ? "; with failure in --auto-resume-on it would be resumed"
                               : "";
        tell(a, "the %s %s, by itself, so %s%s",
             a->plan->again == AGAIN_REQUEUE && !a->plan->below_script ? "script" : "command",
             how.text, a->plan->local ? "it is not started again" : "the job is not requeued",
             hint);
        report_end(a, how.text);
    }
    ending_finish(a, FINISH_AS_SCRIPT);
}

/* The reason to go on after the script has ended, if there is one. */
static enum reason interruption(const struct attempt *a)
{
    if (a->verdict == VERDICT_LEAVE || a->job.passed_term)
        return REASON_NONE;
    if (a->verdict != VERDICT_NONE || a->requeue.state == REQUEUE_DONE || a->hit)
        return a->cause ? a->cause : REASON_REQUEUE;
    if (a->script_status == 0)
        return REASON_NONE;
    if (job_is_ending(a) || a->job.view.in_grace)
        return a->cause;
    if (*a->exclude && a->plan->settings.resume)
        return REASON_REQUEUE;
    return verdict_allows(a, REASON_FAILURE) && !a->resubmitted ? REASON_FAILURE : REASON_NONE;
}

static void judge(struct attempt *a)
{
    bool patient = !due(a, a->phase_since + ANSWER_PATIENCE);
    bool failed = a->script_status != 0 && a->verdict == VERDICT_NONE && !job_is_ending(a);
    bool ready = job_is_fresh(a, a->phase_since) && !groups_are_saving(a);
    if (failed)
        ready &= watch_is_fresh(a, a->phase_since) & blame_is_settled(a);
    /* A checkpoint may have come just before the limit, and would save the run from its end. */
    if (a->stalled_out ||
        (a->cause == REASON_TIMEOUT && a->stalls > 0 && a->verdict == VERDICT_NONE))
        ready &= watch_is_fresh(a, a->phase_since);
    if (!ready && patient)
        return;
    /* A script that was told to end has not failed. */
    if (failed && !a->job.passed_term && !a->job.view.in_grace && !gpus_are_checked(a))
        return;
    enum reason cause = interruption(a);
    if (!cause) {
        end_by_itself(a);
        return;
    }
    if (cause == REASON_FAILURE) {
        tell(a, "the %s %s", a->plan->local ? "command" : "script",
             status_show(a->script_status).text);
        a->crash_status = a->script_status;
    } else if (failed && *a->exclude) {
        tell(a, "the script %s, and %s %s", status_show(a->script_status).text, a->exclude,
             a->gpus.blamed ? "is at fault" : "does not answer");
    }
    stop_set_cause(a, cause);
    verdict_decide(a);
    stop_end(a);
}

/* The traps run before the requeue, so that Slurm's own signals do not cut them short. */
static msec_t trap_deadline(const struct attempt *a)
{
    msec_t end = job_is_ending(a) ? a->job.kill_at : a->deadline.end;
    return clock_earlier(a->phase_since + TRAP_PATIENCE, end - 2 * SECOND);
}

static void leave_traps(struct attempt *a)
{
    if (!a->script_ended && a->now >= a->phase_since + SECOND)
        tell(a,
             "the script is still running %s after its SIGTERM, in a trap or waiting for a "
             "command; it is not waited for any longer",
             SHOW(a->now - a->phase_since));
    peers_send(a, (struct message){ .type = MSG_END }); /* for the steps that traps have started */
    enter(a, PHASE_CLOSING);
}

static int final_code(const struct attempt *a)
{
    if (a->verdict == VERDICT_LEAVE)
        return a->script_ended && a->script_status ? FINISH_AS_SCRIPT : EXIT_UNFINISHED;
    if (a->verdict == VERDICT_GIVE_UP && a->crash_status && a->crash_status == a->script_status)
        return FINISH_AS_SCRIPT;
    if (a->verdict == VERDICT_GIVE_UP && a->crash_status)
        return WIFEXITED(a->crash_status) ? WEXITSTATUS(a->crash_status)
                                          : 128 + WTERMSIG(a->crash_status);
    return EXIT_UNFINISHED;
}

static void close_attempt(struct attempt *a)
{
    if (a->verdict == VERDICT_RESUME)
        ending_requeue_now(a);
    bool requeueing = a->requeue.state == REQUEUE_WANTED || a->requeue.state == REQUEUE_SENT;
    /* A trap that was slow has until Slurm's SIGKILL. */
    if (!requeueing && (a->script_ended || !job_is_ending(a) || due(a, a->job.kill_at - SECOND))) {
        /* At the last moment: the begin time must still lie ahead when Slurm has cleaned up. */
        if (a->requeue.ours && a->requeue.state == REQUEUE_DONE &&
            a->plan->fast_requeue != TIME_OFF)
            emit(a, (struct action){ .type = ACTION_HASTEN });
        ending_finish(a, final_code(a));
    }
}

void ending_advance(struct attempt *a)
{
    answer_resubmits(a);
    if (a->phase == PHASE_RUNNING && a->script_ended) {
        blame_reset(a);
        enter(a, PHASE_JUDGING);
    }
    if (a->phase == PHASE_JUDGING)
        judge(a);
    if (a->phase == PHASE_ENDING && (a->script_ended || due(a, trap_deadline(a))))
        leave_traps(a);
    /* Slurm has sent its signals already, so there is nothing to gain by waiting for the traps. */
    if (a->verdict == VERDICT_RESUME && job_is_ending(a))
        ending_requeue_now(a);
    if (a->phase == PHASE_CLOSING)
        close_attempt(a);
    if (a->requeue.state == REQUEUE_WANTED && due(a, a->requeue.not_before)) {
        bool hurried = job_is_ending(a) || a->job.view.in_grace;
        a->requeue.state = REQUEUE_SENT;
        a->requeue.ours = true;
        /* The requeue's SIGTERM ends a script that has no agent, and Slurm then kills us. */
        if (a->plan->below_script && a->phase == PHASE_CLOSING)
            report_conclusion(a, EXIT_UNFINISHED);
        emit(a, (struct action){ .type = ACTION_REQUEUE,
                                 .text = a->exclude,
                                 .length = hurried ? 0 : spare_time(a) });
    }
}
