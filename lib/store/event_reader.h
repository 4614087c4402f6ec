/* Reads the lines of an events.jsonl, which may be anybody's. Its numbers come out in range. */
#ifndef STORE_EVENT_READER_H
#define STORE_EVENT_READER_H

#include "store/record.h"
#include "util/clock.h"

enum event_type {
    EVENT_OTHER,
    EVENT_DAMAGE, /* a line that could not be read came next */
    EVENT_START,
    EVENT_TRAINING,
    EVENT_COMMIT,
    EVENT_SEEN,
    EVENT_LOADED,
    EVENT_SIGNAL,
    EVENT_ABANDONED,
    EVENT_HANG,
    EVENT_GPU,
    EVENT_RERUN,
    EVENT_FINISHED,
    EVENT_CODE,
    EVENT_CHANGED,
    EVENT_REQUEUE,
    EVENT_END,
    EVENT_REFUSED,
    EVENT_ENDED,
};

enum answer {
    ANSWER_UNKNOWN,
    ANSWER_NO,
    ANSWER_YES
};

/* What is missing is empty, or -1. */
struct event {
    enum event_type type;
    enum answer resumes;
    bool background;
    bool for_stop;
    bool uncommitted;
    msec_t time;
    msec_t queued;
    msec_t began;
    msec_t took;
    int64_t job;
    int64_t attempt;
    int64_t array_job;
    int64_t array_task;
    int64_t step;
    int64_t node_count;
    int64_t gpus;
    const char *cluster;
    const char *detail;
    const char *ending;
    const char *name;
    const char *nodes;
    const char *stage;
    /* For whoever joins several files: */
    size_t lane;
    size_t order;
};

static inline bool event_is_checkpoint(const struct event *event)
{
    return event->type == EVENT_COMMIT || event->type == EVENT_SEEN;
}

/* `line` is terminated. Fills in as much of `event` as it can, whatever it returns. The texts last
 * as long as `*record`, which the caller frees. */
enum record_state event_read(const char *line, size_t length, struct event *event,
                             json_object **record);

#endif
