/* Plays the rest of a run with the means of its last attempts. Lengths are milliseconds in doubles,
 * so that no figure in a folder can overflow them. */
#include "cli/status/forecast.h"

#include <math.h>

#define LAPS_HEEDED 20
#define PACE_SPAN HOUR /* older attempts add to a pace only until it rests on this much */
#define ANY_NODES (-1)
#define HORIZON (HOUR * 24 * 365 * 100)
#define ATTEMPTS_MAX 1e9

struct mean {
    double sum;
    double count;
};

/* The attempt to come, as those before make it out. */
struct habits {
    double pace; /* for a step, or 0 */
    double opening;
    double closing;
    double length;   /* if nothing cuts it short */
    double cut_rate; /* in each millisecond that it runs */
    double wait;     /* or -1 */
};

/* The time in which the next or the running attempt makes steps. */
struct window {
    double from;
    double until;
    double pace;
};

static void mean_add(struct mean *mean, double value)
{
    if (value < 0)
        return;
    mean->sum += value;
    mean->count++;
}

static double mean_or(struct mean mean, double otherwise)
{
    return mean.count > 0 ? mean.sum / mean.count : otherwise;
}

static const struct lap *laps_end(const struct situation *s)
{
    return s->laps + (s->count < LAPS_HEEDED ? s->count : LAPS_HEEDED);
}

static double pace_on(const struct situation *s, int64_t nodes, double span)
{
    struct mean pace = { 0 };
    for (const struct lap *lap = s->laps; lap < laps_end(s) && pace.sum < span; lap++) {
        if (lap->steps > 0 && (nodes == ANY_NODES || lap->nodes == nodes)) {
            pace.sum += (double)lap->worked;
            pace.count += (double)lap->steps;
        }
    }
    return mean_or(pace, 0);
}

/* Attempts of one size go on at their latest pace. Of several sizes, the next may have any. */
static double pace_ahead(const struct situation *s)
{
    bool one_size = true;
    for (const struct lap *lap = s->laps; lap < laps_end(s); lap++)
        one_size &= lap->nodes == s->laps->nodes;
    double pace = pace_on(s, ANY_NODES, one_size ? PACE_SPAN : INFINITY);
    return pace > 0 ? pace : (double)s->step_us / 1000;
}

/* One cut is no pattern, and the last that is seen is what has just ended the count. */
static double cut_rate(const struct situation *s)
{
    double cuts = -1;
    double ran = 0;
    for (const struct lap *lap = s->laps; lap < laps_end(s); lap++) {
        cuts += lap->end == LAP_CUT;
        ran += fmax((double)lap->ran, 0);
    }
    return cuts > 0 && ran > 0 ? cuts / ran : 0;
}

/* How much of `length` passes on average before a cut. */
static double uncut(const struct habits *habits, double length)
{
    return habits->cut_rate > 0 ? -expm1(-habits->cut_rate * length) / habits->cut_rate : length;
}

static double usual_length(const struct situation *s, double closing)
{
    struct mean length = { 0 };
    for (const struct lap *lap = s->laps; lap < laps_end(s); lap++) {
        if (lap->end == LAP_FULL)
            mean_add(&length, (double)lap->ran);
        else if (lap->planned >= 0 && lap->planned != NEVER)
            mean_add(&length, (double)lap->planned + closing);
    }
    return mean_or(length, INFINITY);
}

/* The mean of what the waits longer than `past` had left by then. A job's first may have been for a
 * dependency or a begin time, so it counts only while it is the only one. */
static struct mean waits_beyond(const struct situation *s, double past)
{
    struct mean rest = { 0 };
    bool has_later = false;
    for (const struct lap *lap = s->laps; lap < laps_end(s); lap++) {
        if (lap->waited < 0 || (lap->attempt == 0 && has_later))
            continue;
        has_later = true;
        mean_add(&rest, (double)lap->waited - past);
    }
    return rest;
}

static double waited_now(const struct situation *s)
{
    return fmax((double)s->now - (double)s->since, 0);
}

/* The wait that goes on is only known to be at least this long, so it can only raise the mean. */
static double usual_wait(const struct situation *s)
{
    struct mean wait = waits_beyond(s, 0);
    if (s->phase == PHASE_WAITS && waited_now(s) > mean_or(wait, 0))
        mean_add(&wait, waited_now(s));
    return mean_or(wait, -1);
}

static struct habits habits_of(const struct situation *s)
{
    struct habits habits = { pace_ahead(s), .cut_rate = cut_rate(s), .wait = usual_wait(s) };
    struct mean opening = { 0 };
    struct mean closing = { 0 };
    for (const struct lap *lap = s->laps; lap < laps_end(s); lap++) {
        mean_add(&opening, (double)lap->opening);
        if (lap->end != LAP_CUT || habits.cut_rate > 0)
            mean_add(&closing, (double)lap->closing);
    }
    habits.opening = mean_or(opening, 0);
    habits.closing = mean_or(closing, 0);
    habits.length = usual_length(s, habits.closing);
    return habits;
}

static double next_start(const struct situation *s)
{
    double rest = mean_or(waits_beyond(s, waited_now(s)), 0);
    return fmax((double)s->now + rest, (double)s->not_before);
}

static struct window window_of(const struct situation *s, const struct habits *habits)
{
    double now = (double)s->now;
    double since = s->phase == PHASE_WAITS ? next_start(s) : (double)s->since;
    struct window window = { .pace = habits->pace };
    window.from = s->phase == PHASE_WORKS ? since : fmax(now, since + habits->opening);
    if (s->phase == PHASE_WAITS || !s->stop) {
        window.until = since + uncut(habits, habits->length) - habits->closing;
    } else {
        double own = s->count > 0 ? pace_on(s, s->laps->nodes, PACE_SPAN) : 0;
        double left = s->stop == NEVER ? INFINITY : (double)s->stop - now;
        window.until = now + (left > 0 ? uncut(habits, left) : left);
        window.pace = own > 0 ? own : habits->pace;
    }
    window.until = fmax(window.until, window.from);
    return window;
}

/* `running` is how long the job runs before the last of its `later` attempts. */
static enum outlook judge(const struct situation *s, double later, double running)
{
    if (s->resumes_left >= 0 && later > (double)s->resumes_left)
        return OUTLOOK_OUT_OF_RESUMES;
    bool out_of_time = later > 0 && s->time_left > 0 && running >= (double)s->time_left;
    return out_of_time ? OUTLOOK_OUT_OF_TIME : OUTLOOK_FINISHES;
}

static struct forecast play(const struct situation *s, const struct habits *habits)
{
    struct forecast forecast = FORECAST_NONE;
    struct window window = window_of(s, habits);
    double steps = (double)s->total - (double)s->step;
    double first = fmin(steps * window.pace, window.until - window.from);
    double rest = first < steps * window.pace ? (steps - first / window.pace) * habits->pace : 0;
    double each = uncut(habits, habits->length) - habits->opening - habits->closing;
    double later = rest <= 0 ? 0 : each > 0 ? fmax(ceil(rest / each), 1) : ATTEMPTS_MAX;
    double between = habits->closing + fmax(habits->wait, 0) + habits->opening;
    double finish = fmax(window.from + first + later * between + rest, (double)s->now);
    forecast.outlook = OUTLOOK_NO_END;
    if (later >= ATTEMPTS_MAX || finish - (double)s->now > HORIZON || first + rest > HORIZON)
        return forecast;

    bool waits = s->phase == PHASE_WAITS;
    double began = waits ? window.from - habits->opening : (double)s->now;
    double running = window.until + habits->closing - began;
    if (later > 1)
        running += (later - 1) * uncut(habits, habits->length);
    forecast.outlook = judge(s, later, running);
    forecast.work = (msec_t)(first + rest);
    forecast.attempts = (int64_t)later + waits;
    forecast.wait = (msec_t)habits->wait;
    if (forecast.outlook == OUTLOOK_FINISHES) {
        forecast.finish = (msec_t)finish;
        forecast.or_later =
            (later > 0 && habits->wait < 0) || (waits && waits_beyond(s, waited_now(s)).count == 0);
    }
    return forecast;
}

struct forecast forecast_make(const struct situation *s)
{
    struct forecast forecast = FORECAST_NONE;
    struct habits habits = habits_of(s);
    if (s->step < s->total && habits.pace > 0)
        return play(s, &habits);
    forecast.outlook = s->step < s->total ? OUTLOOK_NO_PACE : OUTLOOK_REACHED;
    return forecast;
}
