/* Agreeing on a step to save, without a collective.
 *
 * The agents hold every rank's next poll and read the steps; the target is the highest plus one.
 * Each rank then reports when it reaches the target, and waits. Only when all wait at the same step
 * are they told to save. Anything else lets them all go on, and the vote is held again. */
#include <inttypes.h>

#include "coordinator/core/parts.h"

#define HOLD_PATIENCE (2 * SECOND)
#define ARRIVAL_PATIENCE MINUTE
#define DOUBLINGS_MAX 6

static msec_t doubled(const struct vote *vote, msec_t first)
{
    return first << clock_earlier(vote->failures, DOUBLINGS_MAX);
}

static void close_vote(struct attempt *a, struct folder *f, struct message verdict)
{
    for (int i = 0; i < f->size; i++) {
        struct rank *rank = &f->ranks[i];
        if (rank->seat)
            seat_send(a, rank->seat, (struct message){ .type = MSG_CLEAR });
        if (rank->seat && rank->arrived)
            seat_send(a, rank->seat, verdict);
        rank->arrived = rank->reported = false;
    }
    f->vote.state = VOTE_NONE;
    a->moved = true;
}

void vote_cancel(struct attempt *a, struct folder *f)
{
    if (f->vote.state != VOTE_NONE)
        close_vote(a, f, (struct message){ .type = MSG_CONTINUE });
}

void vote_back_off(struct attempt *a, struct folder *f, msec_t first)
{
    f->vote.not_before = a->now + doubled(&f->vote, first);
    f->vote.failures++;
}

static void repeat(struct attempt *a, struct folder *f)
{
    vote_cancel(a, f);
    vote_back_off(a, f, SECOND / 100);
}

/* Ranks that wait do not train, so periodic votes that keep failing get a tenth of the time. */
static void repeat_after_waiting(struct attempt *a, struct folder *f, msec_t patience)
{
    vote_cancel(a, f);
    vote_back_off(a, f, a->cause || f->vote.failures == 0 ? SECOND / 100 : 10 * patience);
}

void vote_step(struct attempt *a, struct folder *f, struct rank *rank, const struct message *report)
{
    struct vote *vote = &f->vote;
    f->hang.moved |= report->step != rank->step;
    f->hang.stepped |= report->step >= 0;
    rank->step = report->step;
    rank->busy = report->a != 0;
    rank->unanswered = 0;
    if (rank == f->ranks)
        timing_note_pace(a, f, rank);
    timing_note_devices(a, f, rank, message_number(report, 0));
    if (report->id == 0)
        rank->sign = report->b;
    if (vote->state != VOTE_HOLD || report->id != vote->id || rank->reported)
        return;
    rank->reported = true;
    if (report->step > vote->step)
        vote->step = report->step;
    if (--vote->pending > 0)
        return;
    vote->state = VOTE_TARGET;
    vote->under_way = vote->step >= 0;
    vote->pending = f->size;
    vote->step = vote->before_busy ? timing_next_busy_step(f, vote->step)
                                   : vote->step + (vote->step < INT64_MAX);
    group_send(a, f, (struct message){ .type = MSG_TARGET, .id = vote->id, .step = vote->step });
}

static struct message go(const struct save *save)
{
    return (
        struct message){ .type = MSG_GO, .id = save->id, .step = save->step, .a = save->reason };
}

static void agree(struct attempt *a, struct folder *f)
{
    struct vote *vote = &f->vote;
    vote->state = VOTE_AGREED;
    if (vote->under_way && !vote->before_busy && !vote->met_busy)
        timing_note_step(f, timing_since(a, vote->since));
    /* A loop that polls before its first update has nothing new to save yet. */
    if (vote->step == f->latest_step && !f->saved && !vote->under_way)
        vote_cancel(a, f);
}

void vote_arrive(struct attempt *a, struct folder *f, struct rank *rank,
                 const struct message *arrival)
{
    struct vote *vote = &f->vote;
    f->hang.stepped = true;
    if (vote->state != VOTE_TARGET || arrival->id != vote->id || rank->arrived) {
        /* A coordinator before us may have told the others to save, and not yet this one. */
        bool carried =
            f->save.state != SAVE_NONE && arrival->id == f->save.id && rank->part == PART_OUT;
        seat_send(a, rank->seat, carried ? go(&f->save) : (struct message){ .type = MSG_CONTINUE });
        return;
    }
    rank->arrived = true;
    rank->refused_step = -1;
    if (vote->pending-- == f->size) {
        vote->first_arrival = a->now;
        vote->step = arrival->step;
    }
    if (arrival->step == vote->step) {
        if (vote->pending == 0)
            agree(a, f);
        return;
    }
    if (vote->failures == DOUBLINGS_MAX)
        tell(a,
             "the ranks do not agree on a step to save: one polled step %" PRId64 ", and rank %d "
             "step %" PRId64 ". All ranks must poll the same steps",
             vote->step, rank->seat->rank, arrival->step);
    repeat(a, f);
}

static bool is_silent(const struct rank *rank)
{
    return !rank->reported;
}

void vote_missed(struct attempt *a, struct folder *f, const struct message *missed)
{
    if (f->vote.state == VOTE_NONE || missed->id != f->vote.id)
        return;
    if (f->vote.state != VOTE_HOLD) { /* the target was only late */
        repeat(a, f);
        return;
    }
    if (f->vote.failures == 1)
        tell(a,
             "the agent of %s does not answer, so no checkpoint can be made; training goes on, "
             "and it will be asked again",
             group_name(f, is_silent).text);
    repeat_after_waiting(a, f, HOLD_PATIENCE);
}

static enum reason wanted(struct attempt *a, const struct folder *f, bool *before_busy)
{
    bool handshake =
        a->phase == PHASE_RUNNING || (a->way == WAY_HANDSHAKE && a->phase <= PHASE_DRAINING);
    if (f->present == 0 || f->present < f->size || f->stopped || f->recover_by || !handshake ||
        a->verdict == VERDICT_LEAVE)
        return REASON_NONE;
    if (a->cause)
        return a->cause;
    if (commands_want_save(a, f) || due(a, timing_next_periodic(a, f)))
        return REASON_INTERVAL;
    *before_busy = f->memory.busy_every > 0 && due(a, timing_busy_window(a, f));
    return *before_busy ? REASON_INTERVAL : REASON_NONE;
}

static void start(struct attempt *a, struct folder *f, bool before_busy)
{
    struct vote *vote = &f->vote;
    *vote = (struct vote){ .state = VOTE_HOLD,
                           .id = next_id(a),
                           .pending = f->size,
                           .step = -1,
                           .before_busy = before_busy,
                           .since = a->now,
                           .failures = vote->failures };
    group_send(
        a, f,
        (struct message){ .type = MSG_HOLD, .id = vote->id, .a = doubled(vote, HOLD_PATIENCE) });
}

/* The rest of the attempt would go to a stretch that is cut short, so it ends here if it may. */
static enum reason save_before_busy(struct attempt *a, const struct folder *f)
{
    tell(a, "a busy stretch of %s follows step %" PRId64 ", and the limit is %s away; saving first",
         SHOW(f->memory.busy_time), f->vote.step, SHOW(a->deadline.end - a->now));
    if (a->plan->settings.lead != TIME_AUTO || verdict_obstacle(a, REASON_TIMEOUT) ||
        a->phase != PHASE_RUNNING)
        return REASON_INTERVAL;
    stop_set_cause(a, REASON_TIMEOUT);
    return a->cause;
}

static bool is_late(const struct rank *rank)
{
    return !rank->arrived;
}

static void check_arrivals(struct attempt *a, struct folder *f)
{
    struct vote *vote = &f->vote;
    msec_t patience = doubled(vote, ARRIVAL_PATIENCE);
    if (!vote->first_arrival)
        return;
    /* Ranks in a save wait for all the others, and so do ranks that have arrived. */
    if (f->save.state != SAVE_NONE && !f->save.failed) {
        repeat(a, f);
    } else if (due(a, vote->first_arrival + patience)) {
        tell(a,
             "%s did not reach step %" PRId64 " within %s of the others; they go on, and will "
             "be asked again",
             group_name(f, is_late).text, vote->step, SHOW(patience));
        repeat_after_waiting(a, f, ARRIVAL_PATIENCE);
    }
}

void vote_advance(struct attempt *a, struct folder *f)
{
    struct vote *vote = &f->vote;
    bool before_busy = false;
    enum reason reason = wanted(a, f, &before_busy);
    if (vote->state == VOTE_AGREED && vote->before_busy && before_busy)
        reason = save_before_busy(a, f);
    vote->before_busy &= vote->state != VOTE_AGREED;
    if (!reason || (vote->state != VOTE_NONE && vote->before_busy && !before_busy)) {
        vote_cancel(a, f);
    } else if (vote->state == VOTE_NONE) {
        if (f->save.state == SAVE_NONE && due(a, vote->not_before))
            start(a, f, before_busy);
    } else if (vote->state == VOTE_TARGET) {
        check_arrivals(a, f);
    } else if (vote->state == VOTE_AGREED && f->save.state == SAVE_NONE &&
               (reason == REASON_INTERVAL || stop_is_ready(a))) {
        save_open(a, f, vote->id, vote->step, reason);
        close_vote(a, f, go(&f->save));
    }
}
