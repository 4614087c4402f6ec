#include "coordinator/core/rules/vote.h"

#include <inttypes.h>

#include "coordinator/core/machines/estimates.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/resume.h"
#include "coordinator/core/queries/timing.h"
#include "coordinator/core/ways/handshake.h"

static void measure_steps(struct attempt *a, struct folder *f, const struct rank *first)
{
    bool training = first->step >= 0 && !first->busy && !save_is_open(&f->save);
    msec_t least = pace_read(&f->pace, &a->out, first->step, training, folder_periodic_since(f));
    if (least > f->memory.step_time)
        estimate_step(&f->memory, least);
}

static void take_first_rank(struct attempt *a, struct folder *f, const struct message *report)
{
    measure_steps(a, f, f->group.ranks);
    folder_note_step(f, report->step, a->out.now);
    if (report->step >= 0) /* until its first poll, it may have yet to give its total */
        f->memory.total = message_number(report, 1);
}

void on_step(struct attempt *a, struct folder *f, struct rank *rank, const struct message *report)
{
    bool lead_is_a_guess = !a->stop.cause.reason && f->memory.save_count == 0;
    hang_take_report(&f->hang, &f->group, rank, report);
    if (group_take_report(&f->group, rank, report) && lead_is_a_guess)
        deadline_outdate(&a->deadline);
    if (rank == f->group.ranks)
        take_first_rank(a, f, report);
    vote_take_step(&f->vote, &a->out, &f->group, rank, report, &f->memory);
}

static void take_agreement(struct attempt *a, struct folder *f)
{
    const struct vote *vote = &f->vote;
    if (vote->under_way && !vote->before_busy && !vote->met_busy)
        estimate_step(&f->memory, awake_since(&a->out, vote->since));
    /* A loop that polls before its first update has nothing new to save yet. */
    if (vote->step == f->latest_step && !f->visit.saved && !vote->under_way)
        vote_cancel(&f->vote, &a->out, &f->group);
}

void on_arrive(struct attempt *a, struct folder *f, struct rank *rank,
               const struct message *arrival)
{
    const struct save *save = &f->save;
    hang_note_step(&f->hang, true, false);
    if (!vote_expects(&f->vote, rank, arrival)) {
        /* A coordinator before us may have told the others to save, and not yet this one. */
        bool carried =
            save_is_open(save) && arrival->id == save->id && rank->share.part == PART_OUT;
        client_tell(rank->client, &a->out,
                    carried ? save_go(save) : (struct message){ .type = MSG_CONTINUE });
        return;
    }
    save_forgive(rank);
    vote_take_arrival(&f->vote, &a->out, &f->group, rank, arrival->step);
    if (f->vote.state == VOTE_AGREED)
        take_agreement(a, f);
}

void on_busy(struct attempt *a, struct folder *f, const struct message *stretch)
{
    vote_note_busy(&f->vote);
    pace_interrupt(&f->pace);
    if (estimate_busy(&f->memory, stretch->step, stretch->a))
        remember(a, f);
}

struct wish {
    enum reason reason;
    bool before_busy;
};

static struct wish await_wish(struct attempt *a, const struct folder *f)
{
    bool requested = f->saved_from < requests_last_taken(&a->requests, REQUEST_CHECKPOINT);
    if (!group_can_vote(&f->group) || !ranks_may_save(a))
        return (struct wish){ .reason = REASON_NONE };
    if (a->stop.cause.reason)
        return (struct wish){ .reason = a->stop.cause.reason };
    if (requested || due(&a->out, timing_next_periodic(a, f)))
        return (struct wish){ .reason = REASON_INTERVAL };
    bool before_busy = f->memory.busy_every > 0 && due(&a->out, timing_busy_window(a, f));
    return (struct wish){ before_busy ? REASON_INTERVAL : REASON_NONE, before_busy };
}

/* The rest of the attempt would go to a stretch that is cut short, so it ends here if it may. */
static enum reason save_before_busy(struct attempt *a, const struct folder *f)
{
    tell(&a->out,
         "a busy stretch of %s follows step %" PRId64 ", and the limit is %s away; saving first",
         SHOW(f->memory.busy_time), f->vote.step, SHOW(a->deadline.limit.end - a->out.now));
    if (a->plan->settings.lead != TIME_AUTO || resume_obstacle(a, REASON_TIMEOUT) || !is_running(a))
        return REASON_INTERVAL;
    stopping_set_cause(a, REASON_TIMEOUT, false);
    return REASON_TIMEOUT;
}

static void await_arrivals(struct attempt *a, struct folder *f)
{
    /* Ranks in a save wait for all the others, and so do ranks that have arrived. */
    if (save_is_open(&f->save) && !f->save.failed)
        vote_repeat(&f->vote, &a->out, &f->group);
    else
        vote_await_arrivals(&f->vote, &a->out, &f->group, a->stop.cause.reason);
}

static void begin_save(struct attempt *a, struct folder *f, enum reason reason)
{
    struct message go = { .type = MSG_GO, .id = f->vote.id, .step = f->vote.step, .a = reason };
    if (save_is_open(&f->save) || (reason_stops(reason) && !handshake_await_pause(a)))
        return;
    save_open(&f->save, &a->out, &f->group, go, a->stop.cause.reason);
    vote_close(&f->vote, &a->out, &f->group, go);
}

void vote_rule(struct attempt *a, struct folder *f)
{
    struct vote *vote = &f->vote;
    struct wish wish = await_wish(a, f);
    if (vote->state == VOTE_AGREED) {
        if (vote->before_busy && wish.before_busy)
            wish.reason = save_before_busy(a, f);
        vote_settle_purpose(vote);
    }
    bool has_wrong_target = vote->state != VOTE_NONE && vote->before_busy && !wish.before_busy;
    if (!wish.reason || has_wrong_target) {
        vote_cancel(vote, &a->out, &f->group);
    } else if (vote->state == VOTE_NONE) {
        if (!save_is_open(&f->save) && due(&a->out, vote->not_before))
            vote_start(vote, &a->out, &f->group, wish.before_busy);
    } else if (vote->state == VOTE_TARGET && vote->first_arrival) {
        await_arrivals(a, f);
    } else if (vote->state == VOTE_AGREED) {
        begin_save(a, f, wish.reason);
    }
}
