/* Slurm's records of jobs, as squeue prints them. */
#ifndef SLURMTOOLS_QUEUE_H
#define SLURMTOOLS_QUEUE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/clock.h"
#include "util/fault.h"

enum queue_phase {
    QUEUE_WAITING, /* pending, or held after a requeue */
    QUEUE_RUNNING,
    QUEUE_SUSPENDED,
    QUEUE_COMPLETING, /* on its way to an end, or back into the queue */
    QUEUE_ENDED,
};

struct queue_job {
    int64_t id;
    int64_t array_id;
    int64_t task;   /* -1 outside an array, and in the one record of its waiting tasks */
    int64_t leader; /* of a heterogeneous job; else the job itself */
    int64_t uid;
    int64_t gid;
    int64_t restarts;
    int64_t gpus;
    bool batch;
    enum queue_phase phase;
    msec_t submitted; /* or requeued */
    msec_t started;
    const char *label; /* 123, 123_4 or 123_[5-9] */
    const char *state;
    const char *reason;
    const char *cluster;
    const char *nodes;
    /* What the user wrote. Root gets it only for its own jobs; for others' it is empty. */
    const char *name;
    const char *work_dir;
    const char *log; /* with its %j and the like */
};

struct queue {
    struct queue_job *jobs; /* by id */
    size_t count;
    char *text;
};

/* `filter` is --jobs=, --user= or --nodelist= with its value. Jobs that have just ended are there
 * too, and one that Slurm does not know is no failure. Fails as tool_run does: with ENOENT where
 * there is no Slurm. */
int queue_ask(const char *filter, struct queue *queue, struct fault *fault);

/* The caller's own jobs. */
int queue_ask_mine(struct queue *queue, struct fault *fault);

/* Takes a queue that failed to load. Keeps errno. */
void queue_free(struct queue *queue);

const struct queue_job *queue_find(const struct queue *queue, int64_t id);

/* Whether it has yet to begin its first attempt. */
bool queue_is_new(const struct queue_job *job);

/* Whether it has started so lately that it may have yet to open its folder. */
bool queue_is_young(const struct queue_job *job);

/* Whether it runs or is suspended. */
bool queue_holds_nodes(const struct queue_job *job);

/* False if the job was submitted after `time`, when its id was another job's. */
bool queue_was_there(const struct queue_job *job, msec_t time);

/* The name of the cluster that Slurm's commands reach, or "" if they do not tell. Asks once. */
const char *queue_cluster(const struct queue *queue);

/* Whether that user's jobs may be left out of the queue that the caller sees. */
bool queue_may_hide(uid_t user);

#endif
