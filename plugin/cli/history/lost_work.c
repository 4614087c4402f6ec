/* Decides whether work was kept or lost. */
#include "cli/history/tracer.h"

/* The program went on from `step`, so whatever was saved after that is done again. */
static void go_back(struct tracer *tracer, struct lane *lane, int64_t step)
{
    size_t count = lane->kept.count;
    while (count > 0 && lane->kept.at[count - 1].step > step)
        count--;
    if (count == lane->kept.count)
        return;
    /* Else it started from a checkpoint of some other run's, and nothing was done twice. */
    bool ours = lane->kept.at[count].from_step == step;
    for (size_t i = lane->kept.count; ours && i-- > count;) {
        const struct span *span = &lane->kept.at[i];
        struct stretch *stretch = &tracer->history->stretches.at[span->stretch];
        tracer->history->drafts.at[span->draft].kind = KIND_LOST;
        stretch->kept = span->from_step;
        stretch->lossless = false;
    }
    lane->kept.count = ours ? count : 0;
}

/* A program may finish a save after the last event of its attempt. */
static void go_further(struct tracer *tracer, struct lane *lane, int64_t step)
{
    struct stretch *stretch = &tracer->history->stretches.at[lane->tail.stretch];
    struct piece *piece = &tracer->history->drafts.at[lane->tail.draft];
    if (piece->kind != KIND_LOST || stretch->kept == NO_STEP || step <= stretch->kept)
        return;
    stretch->saved = stretch->kept = step;
    piece->kind = stretch->last_is_sure && stretch->last <= step ? KIND_RUNNING : KIND_UNKNOWN;
}

int64_t lost_work_revise(struct tracer *tracer, struct lane *lane, const struct event *start)
{
    bool nothing = start->step == NO_STEP && !*start->detail;
    const struct attempt *user = lane->user;
    bool same_job = user && (tracer->attempt == user || attempt_follows(tracer->attempt, user));
    if (nothing && !same_job)
        lane->kept.count = 0; /* the user has asked for a new run */
    if (nothing || start->step != NO_STEP)
        go_back(tracer, lane, nothing ? 0 : start->step);
    if (lane->has_tail && same_job)
        go_further(tracer, lane, start->step);
    if (nothing)
        return lane->has_checkpoints || lane->shows_steps ? 0 : NO_STEP;
    return start->step;
}

void lost_work_take_load(struct tracer *tracer, struct lane *lane, const struct event *load)
{
    struct stretch *stretch = stretch_of(tracer, lane);
    if (load->step == NO_STEP || load->step >= stretch->from || lane->saved)
        return;
    go_back(tracer, lane, load->step);
    stretch->from = stretch->kept = load->step;
}

static const char *const ABRUPT[] = { "failed", "failure", "hang", "cancelled", "vanished", NULL };

enum kind lost_work_judge_tail(const struct tracer *tracer, const struct lane *lane, bool crashed)
{
    const struct attempt *attempt = tracer->attempt;
    const struct stretch *stretch = stretch_of(tracer, lane);
    bool orderly = !crashed && !attempt_ended_as_any(attempt, ABRUPT);
    bool stepped = stretch->last > stretch->kept;
    bool records_steps = lane->shows_steps && attempt->start && attempt->start->began > 0;
    if (attempt->damaged || attempt_ended_as(attempt, "unknown"))
        return KIND_UNKNOWN;
    if (!lane->has_checkpoints && !lane->shows_steps) /* it may save where we do not look */
        return KIND_UNKNOWN;
    if (records_steps && !lane_has_worked(lane) && !stepped)
        return KIND_STARTING;
    /* Of stages side by side, only one has its last step recorded. */
    bool last_is_known = stretch->last_is_sure || lane->stopped;
    bool stood_still = lane->saved && last_is_known && !stepped;
    if (orderly && (lane->answered || stood_still))
        return KIND_STOPPING;
    return orderly && lane->saved_untimed ? KIND_UNKNOWN : KIND_LOST;
}
