/* Measures a job's attempts by their events. Never runs as root for another user's folder. */
#include "cli/status/laps.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "store/event_reader.h"
#include "store/last_events.h"
#include "util/files.h"

#define TAIL_SIZE (8 << 20)       /* some 30,000 saves */
#define ATTEMPTS_MAX 1000         /* counted back from the status's */
#define OF_COMMITS "\"took_ms\":" /* no text can hold this, since its quotes would be escaped */

/* A step, and when it was reached. */
struct mark {
    msec_t time;
    int64_t step;
};

/* What the events say of one attempt. A time is 0 if they do not. */
struct trace {
    msec_t queued;
    msec_t began;
    msec_t ended; /* or its last sign */
    int64_t nodes;
    enum lap_end end;
    /* Of the last run of the program, or of the stage: */
    struct mark origin; /* its start, and the step that it was offered */
    bool reran;
    struct mark first;
    struct mark last;
    msec_t save_time;
};

struct reader {
    const struct whereabouts *where;
    struct trace *traces; /* by how many attempts they lie before the status's */
    size_t count;
    bool of_job;  /* the file tells how attempts began and ended */
    bool of_work; /* and of the steps that the total is about */
    bool skips;   /* the attempt's last save is known, and the others need not be parsed */
};

static void take_job_event(struct trace *trace, const struct event *event)
{
    trace->ended = MAX(trace->ended, event->time);
    if (event->type == EVENT_ENDED) {
        bool full = !strcmp(event->ending, "timeout") || !strcmp(event->ending, "signal");
        trace->end = full ? LAP_FULL : LAP_CUT;
    } else if (event->type == EVENT_START) {
        trace->queued = MAX(event->queued, 0);
        trace->began = event->began > 0 ? event->began : event->time;
        trace->nodes = event->node_count;
    }
}

/* Events come newest first. */
static void take_work_event(struct trace *trace, const struct event *event)
{
    if (trace->origin.time) {
        trace->reran |= event->type == EVENT_START;
    } else if (event->type == EVENT_START) {
        trace->origin = (struct mark){ event->time, event->step };
    } else if (event->type == EVENT_TRAINING) {
        trace->first = (struct mark){ event->time, event->step };
    } else if (event->type == EVENT_COMMIT && !trace->last.time) {
        trace->save_time = MAX(event->took, 0);
        trace->last = (struct mark){ MAX(event->time - trace->save_time, 1), event->step };
    }
}

/* Returns whether older lines may still be of this job, whose id may once have been another's. */
static bool take(struct reader *reader, const struct event *event)
{
    const struct whereabouts *where = reader->where;
    int64_t age = where->attempt - event->attempt;
    if (event->job != where->job || strcmp(event->cluster, where->cluster) != 0 || age < 0)
        return true;
    if ((size_t)age >= reader->count)
        return false;
    struct trace *trace = &reader->traces[age];
    if (reader->of_job)
        take_job_event(trace, event);
    if (reader->of_work)
        take_work_event(trace, event);
    if (event->type == EVENT_COMMIT || event->type == EVENT_START)
        reader->skips = event->type == EVENT_COMMIT;
    return !reader->of_job || event->type != EVENT_START || event->attempt > 0;
}

static void read_events(struct reader reader, const char *dir)
{
    char *text = vector_make(TAIL_SIZE + 1, 1);
    size_t size = last_events_tail(dir, text, TAIL_SIZE);
    for (bool more = true; size > 0 && more;) {
        text[size] = '\0';
        const char *before = memrchr(text, '\n', size);
        const char *line = before ? before + 1 : text;
        size = before ? (size_t)(before - text) : 0;
        if (reader.skips && strstr(line, OF_COMMITS))
            continue;
        json_object *record;
        struct event event;
        if (event_read(line, strlen(line), &event, &record) == RECORD_GOOD)
            more = take(&reader, &event);
        json_object_put(record);
    }
    free(text);
}

static void read_traces(struct reader reader, const struct run *run)
{
    char dir[PATH_MAX];
    const char *stage = run->status.progress.stage;
    reader.of_job = true;
    reader.of_work = !*stage;
    read_events(reader, run->where.dir);
    reader.of_job = false;
    reader.of_work = true;
    if (*stage && !strchr(stage, '/') && files_join(dir, run->where.dir, stage) == 0)
        read_events(reader, dir);
}

static void take_status(struct trace *trace, const struct run_status *status, bool runs)
{
    const struct progress *progress = &status->progress;
    trace->queued = status->where.queued;
    trace->began = status->where.began;
    trace->nodes = status->where.node_count;
    if (trace->end == LAP_OPEN)
        trace->ended = MAX(trace->ended, status->time);
    if (runs && progress->advanced && progress->step > trace->last.step)
        trace->last = (struct mark){ progress->advanced, progress->step };
}

/* The first step is seen a little late, and a stage's first start follows other stages' work. */
static msec_t opening_of(const struct trace *trace, const struct lap *lap, bool staged)
{
    bool own_start = trace->reran || (staged && trace->origin.step < 0);
    msec_t from = own_start ? trace->origin.time : trace->began;
    if (!from || !trace->first.time)
        return -1;
    double unseen = (double)trace->first.step - (double)MAX(trace->origin.step, 0);
    double pace = lap->steps > 0 ? (double)lap->worked / (double)lap->steps : 0;
    double opening = (double)(trace->first.time - from) - MAX(unseen, 0) * pace;
    /* With none left, the program has counted from another step than it was offered. */
    return opening >= 0 ? (msec_t)opening : MAX(trace->first.time - from, 0);
}

/* A job is requeued a little before its attempt is over. */
static struct lap lap_of(const struct trace *trace, const struct trace *before, bool staged)
{
    struct lap lap = { .nodes = trace->nodes, .planned = -1, .end = trace->end };
    msec_t queued = MAX(trace->queued, before->ended);
    msec_t kept = MAX(trace->first.time, trace->last.time);
    lap.waited = trace->queued ? MAX(trace->began - queued, 0) : -1;
    lap.ran = MAX(trace->ended - trace->began, 0);
    if (trace->end == LAP_OPEN)
        lap.closing = trace->save_time ? trace->save_time : -1;
    else
        lap.closing = kept ? MAX(trace->ended - kept, 0) : -1;
    if (trace->first.time && trace->first.step >= 0 && trace->last.time > trace->first.time &&
        trace->last.step > trace->first.step) {
        lap.worked = trace->last.time - trace->first.time;
        lap.steps = trace->last.step - trace->first.step;
    }
    lap.opening = opening_of(trace, &lap, staged);
    return lap;
}

static msec_t planned_of(const struct run_status *status)
{
    msec_t stop = status->progress.last_request;
    return stop ? MAX(stop - status->where.began, 0) : NEVER;
}

void laps_read(const struct run *run, bool runs, struct laps *laps)
{
    const struct run_status *status = &run->status;
    size_t count = (size_t)MIN(status->where.attempt + 1, ATTEMPTS_MAX);
    struct trace *traces = vector_make(count + 1, sizeof *traces);
    read_traces((struct reader){ &status->where, traces, .count = count }, run);
    take_status(traces, status, runs);
    *laps = (struct laps){ .ended = traces->ended };
    for (size_t age = 0; age < count; age++) {
        if (!traces[age].began)
            continue;
        struct lap lap = lap_of(&traces[age], &traces[age + 1], *status->progress.stage);
        lap.attempt = status->where.attempt - (int64_t)age;
        lap.planned = age == 0 ? planned_of(status) : -1;
        VECTOR_ADD(laps->all, lap);
    }
    free(traces);
}
