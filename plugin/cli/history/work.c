/* Follows each folder's checkpoints through the attempts, and drafts what the time between them
 * went on. */
#include <stdlib.h>
#include <string.h>

#include "cli/history/tracer.h"

static struct span draw(struct tracer *tracer, struct lane *lane, msec_t to, enum kind kind)
{
    struct history *history = tracer->history;
    struct piece piece = { lane->cursor, MAX(to, lane->cursor), kind };
    VECTOR_ADD(history->drafts, piece);
    tracer->attempt->drafts.count++;
    lane->cursor = piece.to;
    return (struct span){ history->drafts.count - 1, lane->stretch, stretch_of(tracer, lane)->kept,
                          NO_STEP };
}

static void open_stretch(struct tracer *tracer, const struct event *event)
{
    struct history *history = tracer->history;
    struct lane *lane = &tracer->lanes[event->lane];
    bool start = event->type == EVENT_START;
    int64_t from = start ? lost_work_revise(tracer, lane, event) : NO_STEP;
    VECTOR_ADD(history->stretches, (struct stretch){ history->journal.lanes.at[event->lane], from,
                                                     NO_STEP, NO_STEP, .kept = from });
    if (lane->user != tracer->attempt)
        VECTOR_ADD(tracer->opened, event->lane);
    tracer->attempt->stretches.count++;
    lane->user = tracer->attempt;
    lane->stretch = history->stretches.count - 1;
    lane->cursor = start ? event->time : tracer->handed_over;
    lane->open = true;
    lane->has_tail = lane->training = lane->saved = lane->answered = lane->saved_untimed = false;
}

static void take_checkpoint(struct tracer *tracer, struct lane *lane, const struct event *event)
{
    struct stretch *stretch = stretch_of(tracer, lane);
    struct sums *sums = &tracer->attempt->sums;
    bool timed = event->type == EVENT_COMMIT && event->took >= 0;
    bool answer = event->type == EVENT_SEEN && tracer->signalled;
    /* Training goes on beside a background save, after a pause that is not recorded. */
    msec_t pause = event->background ? 0 : event->took;
    msec_t began = answer ? tracer->signalled : event->time;
    if (timed)
        began = clock_earlier(event->time - event->took, event->began > 0 ? event->began : NEVER);

    struct span span =
        draw(tracer, lane, began, timed && lane->training ? KIND_TRAINING : KIND_RUNNING);
    span.step = event->step;
    VECTOR_ADD(lane->kept, span);
    msec_t from = lane->cursor;
    draw(tracer, lane, timed ? began + pause : event->time, KIND_SAVING);
    amount_add(&sums->save_time,
               (struct amount){ lane->cursor - from, event->background || (!timed && !answer) });
    /* Another program's files may be seen one by one. */
    bool same_step = lane->saved && event->step != NO_STEP && event->step == stretch->saved;
    sums->saves.value += event->type == EVENT_COMMIT || !same_step;
    stretch->saved = stretch->kept = event->step;
    lane->training = timed;
    lane->saved = true;
    lane->answered = answer;
    lane->stopped = event->for_stop;
    lane->saved_untimed = event->type == EVENT_COMMIT && !timed;
}

static enum kind working(const struct lane *lane)
{
    return lane->training ? KIND_TRAINING : KIND_RUNNING;
}

static void close_finished(struct tracer *tracer, struct lane *lane, msec_t time)
{
    draw(tracer, lane, time, working(lane));
    stretch_of(tracer, lane)->lossless = true;
    lane->kept.count = 0;
    lane->open = false;
}

static void close_cut(struct tracer *tracer, struct lane *lane, msec_t time, bool crashed)
{
    struct stretch *stretch = stretch_of(tracer, lane);
    enum kind kind = lost_work_judge_tail(tracer, lane, crashed);
    lane->tail = draw(tracer, lane, time, kind);
    stretch->lossless = kind == KIND_STARTING || kind == KIND_STOPPING;
    if (kind == KIND_UNKNOWN)
        stretch->kept = NO_STEP;
    lane->has_tail = true;
    lane->open = false;
}

static void close_live(struct tracer *tracer, struct lane *lane)
{
    const struct attempt *attempt = tracer->attempt;
    const struct progress *progress = &attempt->live->progress;
    bool starting = !lane_has_worked(lane) && (lane->shows_steps || progress->ranks > 0);
    if (!starting && attempt_stuck_for(attempt)) {
        draw(tracer, lane, clock_earlier(progress->advanced, attempt->ended), working(lane));
        draw(tracer, lane, attempt->ended, KIND_UNKNOWN);
    }
    draw(tracer, lane, attempt->ended, starting ? KIND_STARTING : working(lane));
    stretch_of(tracer, lane)->lossless = true;
    lane->open = false;
}

/* Of a program that shows no steps, the "last step" is only that of its checkpoint. */
static void take_last_step(struct tracer *tracer, struct lane *lane, int64_t step, bool sure)
{
    struct stretch *stretch = stretch_of(tracer, lane);
    if (!lane->shows_steps && !lane->training)
        return;
    stretch->last = step;
    stretch->last_is_sure = sure && step != NO_STEP;
}

static void take_event(struct tracer *tracer, const struct event *event)
{
    struct lane *lane = &tracer->lanes[event->lane];
    if (event->type == EVENT_START && lane->open)
        close_cut(tracer, lane, event->time, true);
    if (!lane->open)
        open_stretch(tracer, event);
    if (event->type == EVENT_TRAINING && !lane_has_worked(lane)) {
        draw(tracer, lane, event->time, KIND_STARTING);
        lane->training = true;
    } else if (event->type == EVENT_LOADED) {
        lost_work_take_load(tracer, lane, event);
    } else if (event_is_checkpoint(event)) {
        take_checkpoint(tracer, lane, event);
    } else if (event->type == EVENT_FINISHED || event->type == EVENT_RERUN) {
        take_last_step(tracer, lane, event->step, true);
        tracer->handed_over = event->time;
        if (event->type == EVENT_FINISHED)
            close_finished(tracer, lane, event->time);
        else
            close_cut(tracer, lane, event->time, true);
    }
}

static void close_lanes(struct tracer *tracer)
{
    const struct attempt *attempt = tracer->attempt;
    bool exact = !attempt->live && !attempt_ended_as(attempt, "vanished") &&
                 !attempt_ended_as(attempt, "unknown");
    for (size_t i = 0; i < tracer->opened.count; i++) {
        struct lane *lane = &tracer->lanes[tracer->opened.at[i]];
        if (!lane->open)
            continue;
        if (strcmp(stretch_of(tracer, lane)->stage, attempt->stage) == 0)
            take_last_step(tracer, lane, attempt->step, exact);
        if (attempt->live)
            close_live(tracer, lane);
        else if (attempt_ended_as(attempt, "finished") && tracer->opened.at[i] == ROOT)
            close_finished(tracer, lane, attempt->ended);
        else
            close_cut(tracer, lane, attempt->ended, false);
    }
    tracer->opened.count = 0;
}

/* A script that only runs stages is no program of its own. */
static bool uses_root(const struct event *events, size_t count)
{
    bool staged = false;
    for (size_t i = 0; i < count; i++) {
        staged |= events[i].lane != ROOT;
        if (events[i].lane == ROOT && event_is_checkpoint(&events[i]))
            return true;
    }
    return !staged;
}

static bool is_about_work(const struct event *event)
{
    bool begins = event->type == EVENT_START || event->type == EVENT_TRAINING;
    bool ends = event->type == EVENT_RERUN || event->type == EVENT_FINISHED;
    return begins || ends || event->type == EVENT_LOADED || event_is_checkpoint(event);
}

static void trace_attempt(struct tracer *tracer, struct attempt *attempt)
{
    struct history *history = tracer->history;
    const struct event *events = history->journal.events.at + attempt->events.first;
    bool root = uses_root(events, attempt->events.count);
    tracer->attempt = attempt;
    tracer->handed_over = attempt->start ? attempt->start->time : attempt->began;
    tracer->signalled = 0;
    attempt->drafts.first = history->drafts.count;
    attempt->stretches.first = history->stretches.count;
    for (const struct event *event = events; event < events + attempt->events.count; event++) {
        if (event->type == EVENT_SIGNAL && !tracer->signalled)
            tracer->signalled = event->time;
        if (is_about_work(event) && (root || event->lane != ROOT))
            take_event(tracer, event);
    }
    close_lanes(tracer);
}

void work_trace(struct history *history)
{
    const struct journal *journal = &history->journal;
    struct tracer tracer = { history,
                             .lanes = vector_make(journal->lanes.count, sizeof(struct lane)) };
    for (size_t i = 0; i < journal->events.count; i++) {
        const struct event *event = &journal->events.at[i];
        struct lane *lane = &tracer.lanes[event->lane];
        lane->shows_steps |= event->type == EVENT_TRAINING;
        lane->has_checkpoints |=
            event_is_checkpoint(event) || (event->type == EVENT_START && *event->detail);
    }
    for (size_t i = 0; i < history->attempts.count; i++)
        trace_attempt(&tracer, &history->attempts.at[i]);
    for (size_t i = 0; i < journal->lanes.count; i++)
        free(tracer.lanes[i].kept.at);
    free(tracer.lanes);
    free(tracer.opened.at);
}
