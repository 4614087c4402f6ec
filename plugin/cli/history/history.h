/* What happened in a run's folder, attempt by attempt, worked out from its events. Times are by the
 * wall clock. */
#ifndef CLI_HISTORY_HISTORY_H
#define CLI_HISTORY_HISTORY_H

#include <json.h>
#include <sys/param.h>

#include "cli/base/arguments.h"
#include "cli/history/events.h"
#include "store/status.h"

/* What time went on. Where stages ran side by side, the earlier kind counts. */
enum kind {
    KIND_TRAINING,
    KIND_RUNNING, /* starting, training or saving: the record does not tell which */
    KIND_SAVING,
    KIND_LOST,
    KIND_UNKNOWN, /* kept or lost: the record does not tell which */
    KIND_STOPPING,
    KIND_STARTING,
    KIND_QUEUED,
    KINDS,
};

struct piece {
    msec_t from;
    msec_t to;
    enum kind kind;
};

/* A sum from which some terms may be missing. With none known, it is unknown. */
struct amount {
    int64_t value;
    bool partial;
};

struct sums {
    msec_t time[KINDS];
    struct amount queued;
    struct amount ran;
    struct amount saves;
    struct amount save_time;
    struct amount lost_time;
    struct amount lost_steps;
};

/* One run of a program within an attempt: the script's, or a stage's. Steps may be NO_STEP. */
struct stretch {
    const char *stage; /* empty for the script's */
    int64_t from;
    int64_t last;
    int64_t saved;
    int64_t kept;      /* the step that the run went on from */
    bool last_is_sure; /* else it may have gone further */
    bool lossless;     /* whatever its steps */
};

struct range {
    size_t first;
    size_t count;
};

struct attempt {
    struct range events;
    size_t order;
    const char *cluster;
    int64_t job;
    int64_t number;
    const struct event *start; /* or NULL */
    const struct event *code;  /* or NULL */
    unsigned changes;          /* since the attempt before: see store/changes.h */

    msec_t queued; /* or 0 */
    msec_t began;
    msec_t ended;
    const char *ending; /* as in the event, or running, interrupted or unknown */
    const char *detail;
    enum answer resumes;
    int64_t step;                  /* the last seen, or NO_STEP */
    const char *stage;             /* that this step is of */
    bool damaged;                  /* some of its events may be missing */
    bool may_have_run_on;          /* past `ended`, which is only its last sign of life */
    const struct run_status *live; /* if it is running */

    struct range stretches;
    struct range drafts;
    struct range timeline;
    struct sums sums;
};

struct history {
    struct journal journal;
    struct run_status status;
    msec_t now;
    VECTOR(struct attempt) attempts; /* oldest first */
    VECTOR(struct stretch) stretches;
    VECTOR(struct piece) drafts;   /* those of different stages may overlap */
    VECTOR(struct piece) timeline; /* an attempt's follow each other without a gap */
    struct sums sums;
};

/* Reads the history of the job or folder that the user named, and prints it: as JSON if that was
 * asked for, else with `print`. Returns an exit status, having said what is wrong. */
int history_show(const struct arguments *arguments, void (*print)(struct history *history),
                 bool with_timeline);

/* The steps of reading it, in order. */
void attempts_find(struct history *history);
void work_trace(struct history *history);
void timeline_lay_out(struct history *history, struct attempt *attempt);

bool attempt_ended_as(const struct attempt *attempt, const char *ending);
bool attempt_ended_as_any(const struct attempt *attempt, const char *const endings[]); /* to NULL */
bool attempt_follows(const struct attempt *attempt, const struct attempt *before); /* in its job */

/* How long a running attempt has made no progress, if that is too long; else 0. */
msec_t attempt_stuck_for(const struct attempt *attempt);

/* How many attempts, from `first` on, are of one job. */
size_t attempts_of_job(const struct history *history, size_t first);

struct amount stretch_lost(const struct stretch *stretch);
void amount_add(struct amount *sum, struct amount term);
void sums_add(struct sums *sum, const struct sums *term);

/* The share of some time that went on training that was kept. */
struct share {
    bool known;
    double least;
    double most;
};

struct share sums_useful(const struct sums *sums, bool with_queue);

/* Whether it says more than "between none and all". */
static inline bool share_tells(struct share share)
{
    return share.known && (share.least > 0 || share.most < 1);
}

json_object *history_json(const struct history *history, bool with_timeline);

#endif
