/* The state of work_trace, which walks through the attempts in order. */
#ifndef CLI_HISTORY_TRACER_H
#define CLI_HISTORY_TRACER_H

#include "cli/history/history.h"

/* The work that led up to a checkpoint, or came after the last. */
struct span {
    size_t draft;
    size_t stretch;
    int64_t from_step;
    int64_t step;
};

/* The job's folder, or a stage's. */
struct lane {
    bool shows_steps;
    bool has_checkpoints;
    VECTOR(struct span) kept;
    struct span tail;
    bool has_tail;
    const struct attempt *user; /* the last */
    /* Its stretch, if one is open: */
    bool open;
    size_t stretch;
    msec_t cursor; /* all before it is drawn */
    bool training;
    bool saved;
    bool answered;      /* it has saved since the checkpoint signal */
    bool stopped;       /* its last save was for a stop; it counts only if `saved` */
    bool saved_untimed; /* its last save may have been the stop's or not */
};

struct tracer {
    struct history *history;
    struct lane *lanes;
    struct attempt *attempt;
    VECTOR(size_t) opened; /* lanes, in this attempt */
    msec_t handed_over;    /* when a stage's command last ended */
    msec_t signalled;
};

static inline struct stretch *stretch_of(const struct tracer *tracer, const struct lane *lane)
{
    return &tracer->history->stretches.at[lane->stretch];
}

static inline bool lane_has_worked(const struct lane *lane)
{
    return lane->training || lane->saved;
}

/* Revises what earlier stretches kept, now that the next has begun. Returns the step that it starts
 * from. */
int64_t lost_work_revise(struct tracer *tracer, struct lane *lane, const struct event *start);

/* The program may have picked an older checkpoint than it was offered. */
void lost_work_take_load(struct tracer *tracer, struct lane *lane, const struct event *load);

/* What the time after the last checkpoint went on, when a program did not get to its end. It has
 * `crashed` if that is known whatever the attempt's ending. */
enum kind lost_work_judge_tail(const struct tracer *tracer, const struct lane *lane, bool crashed);

#endif
