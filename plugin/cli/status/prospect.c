/* Puts a run's state and its attempts to the forecast. */
#include "cli/status/prospect.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/status/laps.h"

static bool is_in_state(const struct run *run, const char *word)
{
    return strcmp(run_state_word(run), word) == 0;
}

/* Whether the status is that of an attempt which still makes steps, or is about to. */
static bool is_under_way(const struct run *run)
{
    return run_is_current(run) || run->state == RUN_LOST;
}

static bool is_between_attempts(const struct run *run)
{
    bool has_next = run->attempt > run->status.where.attempt || run_was_requeued(run);
    return run->state == RUN_QUEUED || (run->state == RUN_LEAVING && has_next);
}

/* Of any other stop, it is not yet known whether the job goes on. */
static bool is_at_its_limit(const struct run_status *status)
{
    return status->progress.last_request && status->time >= status->progress.last_request;
}

static bool goes_on(const struct run *run)
{
    if (run->state == RUN_LIVE && is_in_state(run, "stopping"))
        return is_at_its_limit(&run->status);
    if (run->state == RUN_LIVE) /* once its ranks have ended, the script makes no steps */
        return !is_in_state(run, "running");
    return run->state == RUN_OPENING || (is_between_attempts(run) && !is_in_state(run, "held"));
}

static void find_done(const struct run *run, const struct facts *facts, struct prospect *prospect)
{
    const struct progress *progress = &run->status.progress;
    int64_t saved =
        facts->checkpoint_step >= 0 ? facts->checkpoint_step : progress->checkpoint_step;
    bool finished = !strcmp(progress->outcome, "finished");
    prospect->saved = facts->step < 0 || !(finished || is_under_way(run));
    prospect->done = MAX(prospect->saved ? saved : facts->step, 0);
}

/* A job is requeued a little before its attempt is over. */
static msec_t wait_began(const struct run *run, const struct laps *laps)
{
    return MAX(laps->ended, run->job ? run->job->submitted : 0);
}

static void add_wait(struct prospect *prospect, msec_t wait)
{
    if (wait < 0)
        return;
    prospect->waited = MIN(MAX(prospect->waited, 0) + wait, INT64_MAX / 8);
    prospect->waits++;
}

static void count_waits(const struct run *run, const struct laps *laps, struct prospect *prospect)
{
    if (run_is_local(run))
        return;
    for (size_t i = 0; i < laps->all.count; i++)
        add_wait(prospect, laps->all.at[i].waited);
    if (run->state == RUN_QUEUED)
        prospect->waiting = MAX(clock_wall() - wait_began(run, laps), 0);
    add_wait(prospect, prospect->waiting);
    if (run->state == RUN_OPENING && run->job)
        add_wait(prospect, MAX(run->job->started - wait_began(run, laps), 0));
    bool has_waited = run->state != RUN_LEAVING && run->state != RUN_ENDED;
    prospect->more = prospect->waits <= (has_waited ? run->attempt : run->status.where.attempt);
}

static void place_live(const struct run *run, const struct facts *facts, struct situation *s)
{
    const struct progress *progress = &run->status.progress;
    bool by_save = facts->step > progress->step;
    msec_t reached = by_save ? facts->checkpoint_time : progress->advanced;
    s->phase = reached ? PHASE_WORKS : PHASE_STARTS;
    s->since = reached ? reached : run->status.where.began;
    s->stop = progress->last_request ? progress->last_request : NEVER;
}

static void place(const struct run *run, const struct facts *facts, const struct laps *laps,
                  struct situation *s)
{
    if (run->state == RUN_LIVE) {
        place_live(run, facts, s);
    } else if (run->state == RUN_OPENING) {
        s->phase = PHASE_STARTS;
        s->since = run->job ? run->job->started : s->now;
    } else {
        s->phase = PHASE_WAITS;
        s->since = wait_began(run, laps);
        /* Otherwise this is backfill's guess, which takes every job to run to its limit. */
        if (run->job && !strcmp(run->job->reason, "BeginTime"))
            s->not_before = run->job->started;
    }
}

/* The status may be of an attempt before the one that runs or waits. */
static int64_t resumes_left(const struct run *run)
{
    int64_t left = run->status.progress.resumes_left;
    int64_t since = MAX(run->attempt - run->status.where.attempt, is_between_attempts(run));
    return left < 0 ? -1 : MAX(left - since, 0);
}

static void foresee(const struct run *run, const struct facts *facts, const struct laps *laps,
                    struct prospect *prospect)
{
    const struct progress *progress = &run->status.progress;
    static const struct lap NONE;
    struct situation situation = { .now = clock_wall(),
                                   .step = prospect->done,
                                   .total = prospect->total,
                                   .step_us = progress->step_us,
                                   .resumes_left = resumes_left(run),
                                   .time_left = progress->time_left,
                                   .laps = laps->all.count > 0 ? laps->all.at : &NONE,
                                   .count = laps->all.count };
    place(run, facts, laps, &situation);
    prospect->resumes_left = situation.resumes_left;
    prospect->forecast = forecast_make(&situation);
}

bool prospect_has_total(const struct run *run)
{
    return run->has_status && run->status.progress.total > 0;
}

void prospect_of(const struct run *run, const struct facts *facts, struct prospect *prospect)
{
    *prospect = (struct prospect){
        .done = -1, .waited = -1, .waiting = -1, .resumes_left = -1, .forecast = FORECAST_NONE
    };
    if (!prospect_has_total(run))
        return;
    prospect->total = run->status.progress.total;
    find_done(run, facts, prospect);
    struct laps laps;
    laps_read(run, is_under_way(run), &laps);
    count_waits(run, &laps, prospect);
    if (goes_on(run))
        foresee(run, facts, &laps, prospect);
    free(laps.all.at);
}

int prospect_percent(const struct prospect *prospect)
{
    if (prospect->done >= prospect->total)
        return 100;
    return MIN((int)(100 * (double)prospect->done / (double)prospect->total), 99);
}

bool prospect_falls_short(const struct prospect *prospect)
{
    enum outlook outlook = prospect->forecast.outlook;
    return outlook == OUTLOOK_OUT_OF_RESUMES || outlook == OUTLOOK_OUT_OF_TIME;
}
