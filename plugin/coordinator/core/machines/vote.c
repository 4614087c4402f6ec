#include "coordinator/core/machines/vote.h"

#include <inttypes.h>

#include "coordinator/core/machines/estimates.h"
#include "coordinator/core/machines/group.h"

#define HOLD_PATIENCE (2 * SECOND)
#define ARRIVAL_PATIENCE MINUTE
#define AT_ONCE (SECOND / 100)
#define DOUBLINGS_MAX 6

static msec_t doubled(const struct vote *vote, msec_t first)
{
    return first << clock_earlier(vote->failures, DOUBLINGS_MAX);
}

bool vote_expects(const struct vote *vote, const struct rank *rank, const struct message *arrival)
{
    return vote->state == VOTE_TARGET && arrival->id == vote->id && !rank->ballot.arrived;
}

void vote_close(struct vote *vote, struct out *out, const struct group *group,
                struct message answer)
{
    EACH_RANK (group, rank) {
        if (rank->client)
            client_tell(rank->client, out, (struct message){ .type = MSG_CLEAR });
        if (rank->client && rank->ballot.arrived)
            client_tell(rank->client, out, answer);
        rank->ballot.arrived = rank->ballot.reported = false;
    }
    vote->state = VOTE_NONE;
    out_note_move(out);
}

void vote_cancel(struct vote *vote, struct out *out, const struct group *group)
{
    if (vote->state != VOTE_NONE)
        vote_close(vote, out, group, (struct message){ .type = MSG_CONTINUE });
}

void vote_back_off(struct vote *vote, msec_t now, msec_t first)
{
    vote->not_before = now + doubled(vote, first);
    vote->failures++;
}

void vote_forget_failures(struct vote *vote)
{
    vote->failures = 0;
}

void vote_end_back_off(struct vote *vote)
{
    vote->not_before = vote->failures = 0;
}

void vote_repeat(struct vote *vote, struct out *out, const struct group *group)
{
    vote_cancel(vote, out, group);
    vote_back_off(vote, out->now, AT_ONCE);
}

/* Ranks that wait do not train, so periodic votes that keep failing get a tenth of the time. */
static void repeat_after_waiting(struct vote *vote, struct out *out, const struct group *group,
                                 msec_t patience, bool urgent)
{
    vote_cancel(vote, out, group);
    vote_back_off(vote, out->now, urgent || vote->failures == 0 ? AT_ONCE : 10 * patience);
}

void vote_start(struct vote *vote, struct out *out, const struct group *group, bool before_busy)
{
    *vote = (struct vote){ .state = VOTE_HOLD,
                           .id = next_id(out),
                           .pending = group->size,
                           .step = -1,
                           .before_busy = before_busy,
                           .since = out->now,
                           .failures = vote->failures };
    struct message hold = { .type = MSG_HOLD, .id = vote->id, .a = doubled(vote, HOLD_PATIENCE) };
    group_send(group, out, hold);
}

void vote_take_step(struct vote *vote, struct out *out, const struct group *group,
                    struct rank *rank, const struct message *report, const struct memory *memory)
{
    if (vote->state != VOTE_HOLD || report->id != vote->id || rank->ballot.reported)
        return;
    rank->ballot.reported = true;
    vote->step = larger(vote->step, report->step);
    if (--vote->pending > 0)
        return;
    vote->state = VOTE_TARGET;
    vote->under_way = vote->step >= 0;
    vote->pending = group->size;
    vote->step = vote->before_busy ? estimate_next_busy_step(memory, vote->step)
                                   : vote->step + (vote->step < INT64_MAX);
    struct message target = { .type = MSG_TARGET, .id = vote->id, .step = vote->step };
    group_send(group, out, target);
}

void vote_take_arrival(struct vote *vote, struct out *out, const struct group *group,
                       struct rank *rank, int64_t step)
{
    rank->ballot.arrived = true;
    if (vote->pending-- == group->size) {
        vote->first_arrival = out->now;
        vote->step = step;
    }
    if (step == vote->step) {
        if (vote->pending == 0)
            vote->state = VOTE_AGREED;
        return;
    }
    if (vote->failures == DOUBLINGS_MAX)
        tell(out,
             "the ranks do not agree on a step to save: one polled step %" PRId64 ", and rank %d "
             "step %" PRId64 ". All ranks must poll the same steps",
             vote->step, rank->client->rank, step);
    vote_repeat(vote, out, group);
}

static bool is_silent(const struct rank *rank)
{
    return !rank->ballot.reported;
}

void vote_take_miss(struct vote *vote, struct out *out, const struct group *group, uint32_t id,
                    bool urgent)
{
    if (vote->state == VOTE_NONE || id != vote->id)
        return;
    if (vote->state != VOTE_HOLD) { /* the target was only late */
        vote_repeat(vote, out, group);
        return;
    }
    if (vote->failures == 1)
        tell(out,
             "the agent of %s does not answer, so no checkpoint can be made; training goes on, "
             "and it will be asked again",
             group_name(group, is_silent).text);
    repeat_after_waiting(vote, out, group, HOLD_PATIENCE, urgent);
}

static bool is_late(const struct rank *rank)
{
    return !rank->ballot.arrived;
}

void vote_await_arrivals(struct vote *vote, struct out *out, const struct group *group, bool urgent)
{
    msec_t patience = doubled(vote, ARRIVAL_PATIENCE);
    if (!due(out, vote->first_arrival + patience))
        return;
    tell(out,
         "%s did not reach step %" PRId64 " within %s of the others; they go on, and will be asked "
         "again",
         group_name(group, is_late).text, vote->step, SHOW(patience));
    repeat_after_waiting(vote, out, group, ARRIVAL_PATIENCE, urgent);
}

void vote_note_busy(struct vote *vote)
{
    vote->met_busy = true;
}

/* Once its step is agreed, it is a vote like any other. */
void vote_settle_purpose(struct vote *vote)
{
    vote->before_busy = false;
}
