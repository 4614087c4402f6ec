/* The stop sequence: pause the shells, let the programs save and end, then end the shells. */
#include <signal.h>

#include "coordinator/core/parts.h"

#define PAUSE_PATIENCE (5 * SECOND)
#define CUT_PATIENCE SECOND
#define LOOK_PATIENCE (10 * SECOND)
#define BROKEN_PATIENCE (30 * SECOND)

static void announce(struct attempt *a, enum reason cause)
{
    const char *then =
        groups_have_ranks(a) && a->phase == PHASE_RUNNING ? "; asking for a checkpoint" : "";
    if (cause == REASON_TIMEOUT && job_is_ending(a))
        tell(a, "the job has passed its time limit%s", then);
    else if (cause == REASON_TIMEOUT)
        tell(a, "the %s's time limit is %s away%s", a->deadline.of_step ? "step" : "job",
             SHOW(a->deadline.end - a->now), then);
    else if (cause == REASON_PREEMPT)
        tell(a, "the job is being preempted, with %s to go%s",
             SHOW((job_is_ending(a) ? a->job.kill_at : a->job.view.end) - a->now), then);
    else if (cause == REASON_REQUEUE)
        tell(a, "Slurm has requeued the job, by a command, a preemption or a node's failure%s",
             then);
    else if (cause == REASON_SIGNAL && !commands_own_stop(a))
        tell(a, "SIG%s came from outside, and is taken as a request to stop%s",
             signal_name(a->plan->settings.signal.number), then);
}

void stop_set_cause(struct attempt *a, enum reason cause)
{
    if (a->cause == cause)
        return;
    a->cause = cause;
    a->cause_since = a->now;
    a->guessed = false;
    a->moved = true;
    a->listening = (struct listening){ .count = -1 };
    EACH_FOLDER (a, f) {
        f->vote.not_before = 0;
        f->vote.failures = 0;
    }
}

void stop_want(struct attempt *a, enum reason cause)
{
    /* The first cause stands, unless it was only a request. */
    if (a->cause == cause || (a->cause && a->cause != REASON_SIGNAL &&
                              !(cause == REASON_PREEMPT && a->phase == PHASE_RUNNING)))
        return;
    stop_set_cause(a, cause);
    if (a->phase < PHASE_ENDING)
        announce(a, cause);
}

void stop_call_off(struct attempt *a)
{
    if (a->phase != PHASE_RUNNING) {
        peers_send(a, (struct message){ .type = MSG_RELEASE });
        a->round.open = false;
    }
    a->cause = REASON_NONE;
    a->way = WAY_NONE;
    a->guessed = a->trusted = a->several = a->signalled = a->drained = a->lost_handler = false;
    a->signalled_at = a->recount_since = a->handlers = 0;
    a->listening = (struct listening){ .count = -1 };
    a->deadline.dirty = true;
    enter(a, PHASE_RUNNING);
}

/* A stop goes one way, so a stage beside the ranks gets no signal. */
static void name_unasked(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->stage.state == STAGE_RUNNING && f->size == 0 && !f->left_behind)
            tell(a,
                 "WARNING: stage %s runs beside a program that has attached, so it is not asked "
                 "to save, and goes back to its last checkpoint",
                 f->name);
    }
}

void stop_pause(struct attempt *a, enum way way)
{
    int signal = way == WAY_SIGNAL ? a->plan->settings.signal.number : way == WAY_HIT ? SIGTERM : 0;
    if (way == WAY_HANDSHAKE)
        name_unasked(a);
    a->way = way;
    enter(a, PHASE_PAUSING);
    round_start(a, (struct message){ .type = MSG_PAUSE, .a = a->cause, .b = signal });
}

void stop_signal(struct attempt *a)
{
    EACH_FOLDER (a, f)
        f->watch.finished_before = f->watch.finished_stamp;
    a->recount_since = 0;
    a->lost_handler = false;
    enter(a, PHASE_SIGNALLING);
    round_start(a, (struct message){ .type = MSG_SIGNAL,
                                     .a = a->way == WAY_SCRIPT,
                                     .b = a->plan->settings.signal.number });
}

bool stop_is_ready(struct attempt *a)
{
    if (a->phase == PHASE_RUNNING)
        stop_pause(a, WAY_HANDSHAKE);
    return a->phase > PHASE_PAUSING;
}

void stop_drain(struct attempt *a)
{
    enter(a, PHASE_DRAINING);
    round_start(a, (struct message){ .type = MSG_DRAIN });
}

void stop_cut(struct attempt *a)
{
    if (a->phase > PHASE_DRAINING)
        return;
    enter(a, PHASE_CUTTING);
    round_start(a, (struct message){ .type = MSG_PAUSE, .a = a->cause });
}

void stop_hopeless(struct attempt *a, const char *why)
{
    a->hopeless = why;
    if (!a->cause)
        stop_set_cause(a, REASON_FAILURE);
    stop_cut(a);
}

void stop_end(struct attempt *a)
{
    a->round.open = false;
    enter(a, PHASE_ENDING);
    peers_send(a, (struct message){ .type = MSG_END });
}

static void go_on_paused(struct attempt *a)
{
    if (!a->job.term_at) /* one whose cause is still to be learned stays held */
        job_settle_terms(a, false);
    if (a->way == WAY_HANDSHAKE)
        enter(a, PHASE_SAVING);
    else if (a->way == WAY_SIGNAL)
        stop_signal(a);
    else
        stop_drain(a);
}

static void report_signal(struct attempt *a)
{
    const char *name = signal_name(a->plan->settings.signal.number);
    if (a->round.count > 0) {
        tell(a, "sent SIG%s to %s; waiting for %s to save and end", name, a->round.detail,
             a->round.count == 1 ? "it" : "them");
        a->signalled = !job_is_ending(a);
        a->several |= a->round.program < 0;
        a->handlers = a->round.count;
        a->signalled_at = a->round.since;
        record(a, a->folders[0], "signal", -1, a->round.detail);
        stop_drain(a);
        return;
    }
    if (a->signalled_at) { /* the second signal of this stop found nobody left */
        a->signalled_at = a->round.since;
        stop_drain(a);
        return;
    }
    if (a->round.pending > 0) { /* an agent that is slow to answer may have signalled */
        a->lost_handler = true;
        stop_drain(a);
        return;
    }
    /* The program ended by itself just before the signal; the stop is still wanted. */
    enum reason cause = a->cause;
    stop_call_off(a);
    a->cause = cause;
}

/* Once a rank has died, its group cannot save, and the rest may wait for it for ever. */
static void check_broken_groups(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->present == 0 || f->left == 0 || f->stopped ||
            !due(a, a->phase_since + BROKEN_PATIENCE))
            continue;
        tell(a, "%s ended without a checkpoint, so the others cannot make one; stopping them",
             group_name(f, rank_is_absent).text);
        stop_cut(a);
        return;
    }
}

static bool has_finished(const struct attempt *a)
{
    bool finished = false;
    EACH_FOLDER (a, f) {
        if (!folder_is_active(a, f))
            continue;
        if (f->watch.finished_stamp <= f->watch.finished_before)
            return false;
        finished = true;
    }
    return finished;
}

static void conclude(struct attempt *a, bool drained)
{
    bool signalled = a->way == WAY_SIGNAL || a->way == WAY_SCRIPT;
    bool marked =
        drained && signalled && a->verdict == VERDICT_NONE && !job_is_ending(a) && has_finished(a);
    if (marked && a->several) {
        tell(a, "there is a new *.finished file, but several programs were stopped, and it does "
                "not show that all have finished");
    } else if (marked) {
        enum reason cause = a->cause;
        tell(a, "the program has finished: it left a new *.finished file. The script goes on");
        stop_call_off(a);
        a->cause = cause == REASON_SIGNAL ? REASON_NONE : cause;
        return;
    }
    /* Lightning answers the signal by saving and requeueing the job itself. */
    bool answered = drained || (a->signalled && a->requeue.state == REQUEUE_DONE);
    a->trusted = answered && a->verdict == VERDICT_NONE && signalled && !a->plan->dir_given &&
                 !a->progressed;
    if (a->trusted)
        tell(a, "the program ended on the signal, and with no --ckpt-dir we cannot see its "
                "checkpoint; taking it to have saved somewhere of its own");
    verdict_decide(a);
    stop_end(a);
}

static void take_drained(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (a->signalled && a->way != WAY_HANDSHAKE && f->open && folder_is_active(a, f)) {
            timing_note_save(a, f, timing_since(a, a->signalled_at));
            folder_remember(a, f);
        }
    }
    enter(a, PHASE_LOOKING);
}

static msec_t look_deadline(const struct attempt *a)
{
    msec_t end = job_is_ending(a) ? a->job.kill_at : a->deadline.end;
    return a->phase_since + clock_earlier(LOOK_PATIENCE, (end - a->phase_since) / 4);
}

static bool has_crashed(const struct attempt *a)
{
    return (a->cause == REASON_HANG || a->cause == REASON_FAILURE) && a->verdict == VERDICT_NONE &&
           !a->hopeless;
}

void stop_advance(struct attempt *a)
{
    switch (a->phase) {
    case PHASE_PAUSING:
        /* Without the lead agent's pause, the script would run on. Another may be on a dead node.
         */
        if (round_is_over(a, a->lead && a->lead->owes ? NEVER : PAUSE_PATIENCE))
            go_on_paused(a);
        break;
    case PHASE_SAVING:
        check_broken_groups(a);
        if (a->phase == PHASE_SAVING && !groups_have_ranks(a))
            stop_drain(a);
        break;
    case PHASE_SIGNALLING:
        if (round_is_over(a, PAUSE_PATIENCE))
            report_signal(a);
        break;
    case PHASE_DRAINING:
        check_broken_groups(a);
        lingering_advance(a);
        a->drained = a->phase == PHASE_DRAINING && due(a, a->settled_at) && !groups_are_saving(a) &&
                     round_is(a, MSG_DRAIN) && round_is_over(a, NEVER);
        if (a->drained)
            take_drained(a);
        break;
    case PHASE_CUTTING:
        a->drained = false;
        if (round_is_over(a, CUT_PATIENCE))
            enter(a, PHASE_LOOKING);
        break;
    case PHASE_LOOKING:
        if ((watch_is_fresh(a, a->phase_since) || due(a, look_deadline(a))) &&
            (!has_crashed(a) || gpus_are_checked(a)))
            conclude(a, a->drained);
        break;
    default:
        break;
    }
}
