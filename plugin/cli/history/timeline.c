/* Lays an attempt's time out in one line, and adds it up. */
#include <stdlib.h>

#include "cli/history/history.h"

struct edge {
    msec_t time;
    enum kind kind;
    int change;
};

static int64_t plus(int64_t a, int64_t b)
{
    int64_t sum = 0;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}

void amount_add(struct amount *sum, struct amount term)
{
    sum->value = plus(sum->value, term.value);
    sum->partial |= term.partial;
}

void sums_add(struct sums *sum, const struct sums *term)
{
    for (int kind = 0; kind < KINDS; kind++)
        sum->time[kind] = plus(sum->time[kind], term->time[kind]);
    amount_add(&sum->queued, term->queued);
    amount_add(&sum->ran, term->ran);
    amount_add(&sum->saves, term->saves);
    amount_add(&sum->save_time, term->save_time);
    amount_add(&sum->lost_time, term->lost_time);
    amount_add(&sum->lost_steps, term->lost_steps);
}

struct share sums_useful(const struct sums *sums, bool with_queue)
{
    double whole = (double)sums->ran.value + (with_queue ? (double)sums->queued.value : 0);
    double sure = (double)sums->time[KIND_TRAINING];
    double unsure = (double)sums->time[KIND_RUNNING] + (double)sums->time[KIND_UNKNOWN];
    if (sums->ran.value == 0 || (with_queue && sums->queued.partial))
        return (struct share){ .known = false };
    return (struct share){ true, sure / whole, (sure + unsure) / whole };
}

struct amount stretch_lost(const struct stretch *stretch)
{
    int64_t last = MAX(stretch->last, stretch->saved);
    if (stretch->lossless || stretch->kept == NO_STEP)
        return (struct amount){ 0, !stretch->lossless };
    return (struct amount){ last > stretch->kept ? last - stretch->kept : 0,
                            !stretch->last_is_sure };
}

static void extend(struct history *history, struct attempt *attempt, struct piece piece)
{
    if (piece.to <= piece.from)
        return;
    attempt->sums.time[piece.kind] += piece.to - piece.from;
    if (attempt->timeline.count > 0 &&
        history->timeline.at[history->timeline.count - 1].kind == piece.kind) {
        history->timeline.at[history->timeline.count - 1].to = piece.to;
        return;
    }
    VECTOR_ADD(history->timeline, piece);
    attempt->timeline.count++;
}

static int by_time(const void *left, const void *right)
{
    return COMPARE(((const struct edge *)left)->time, ((const struct edge *)right)->time);
}

/* Returns where the last draft ends. What comes before a program, or between two, is starting. */
static msec_t sweep(struct history *history, struct attempt *attempt)
{
    size_t count = 2 * attempt->drafts.count;
    struct edge *edges = vector_make(count, sizeof *edges);
    for (size_t i = 0; i < attempt->drafts.count; i++) {
        const struct piece *draft = &history->drafts.at[attempt->drafts.first + i];
        edges[2 * i] = (struct edge){ draft->from, draft->kind, 1 };
        edges[2 * i + 1] = (struct edge){ draft->to, draft->kind, -1 };
    }
    vector_sort(edges, count, sizeof *edges, by_time);
    int64_t depth[KINDS] = { 0 };
    msec_t at = attempt->began;
    for (size_t i = 0; i < count; i++) {
        enum kind kind = KIND_TRAINING;
        while (kind < KIND_STARTING && depth[kind] <= 0)
            kind++;
        if (edges[i].time > at) {
            extend(history, attempt, (struct piece){ at, edges[i].time, kind });
            at = edges[i].time;
        }
        depth[edges[i].kind] += edges[i].change;
    }
    free(edges);
    return at;
}

static void add_up(const struct history *history, struct attempt *attempt)
{
    struct sums *sums = &attempt->sums;
    bool open_ended = attempt_ended_as(attempt, "unknown") || attempt->may_have_run_on;
    bool unsure = open_ended || (sums->time[KIND_UNKNOWN] > 0 && !attempt->live);
    sums->queued = (struct amount){ sums->time[KIND_QUEUED], attempt->queued == 0 };
    sums->ran = (struct amount){ attempt->ended - attempt->began,
                                 open_ended || (attempt->damaged && !attempt->start) };
    sums->saves.partial = attempt->damaged || (unsure && sums->saves.value == 0);
    sums->save_time.partial |= sums->saves.partial;
    sums->lost_time = (struct amount){ sums->time[KIND_LOST], unsure };
    sums->lost_steps.partial = attempt->stretches.count == 0 && attempt->damaged;
    for (size_t i = 0; i < attempt->stretches.count; i++)
        amount_add(&sums->lost_steps,
                   stretch_lost(&history->stretches.at[attempt->stretches.first + i]));
}

void timeline_lay_out(struct history *history, struct attempt *attempt)
{
    attempt->timeline.first = history->timeline.count;
    if (attempt->queued)
        extend(history, attempt, (struct piece){ attempt->queued, attempt->began, KIND_QUEUED });
    msec_t at = sweep(history, attempt);
    /* The script's own lines after its last stage, or a stage that left no event. */
    enum kind rest = attempt->live || attempt_ended_as(attempt, "finished") ? KIND_RUNNING
                     : attempt_ended_as(attempt, "refused")                 ? KIND_STARTING
                                                                            : KIND_UNKNOWN;
    extend(history, attempt, (struct piece){ at, attempt->ended, rest });
    add_up(history, attempt);
}
