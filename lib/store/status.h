/* How a running attempt stands: DIR/.autoresume/status.json, in the job's folder and not a stage's.
 * Its coordinator replaces it at each change and every `refresh`. It is never synced, and no
 * decision rests on it. Times are by the wall clock, and 0 where there is none. */
#ifndef STORE_STATUS_H
#define STORE_STATUS_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "util/clock.h"
#include "util/fault.h"

#define STATUS_WORD_MAX 16
#define STATUS_COMMAND_MAX 4000 /* fits in a line of the log */

/* What the attempt's decisions know. */
struct progress {
    /* starting: no step or checkpoint has been seen yet. Then training, busy, saving, running (the
     * script, after the ranks), stopping, and at last ended. */
    char state[STATUS_WORD_MAX];
    char way[STATUS_WORD_MAX]; /* handshake, signal, watch; none if no way is known yet */
    char stage[128];           /* or empty */
    int64_t ranks;
    int64_t step;    /* the last that was seen, or -1 */
    msec_t advanced; /* when a new step, or another program's checkpoint, was last seen */
    /* A patience of 0 means that there is nothing by which to tell. */
    msec_t patience;         /* how long after that (or after `began`) it counts as stuck */
    int64_t step_us;         /* what a step has taken of late, in microseconds, or 0 */
    int64_t checkpoint_step; /* of the newest checkpoint, or -1 */
    msec_t checkpoint_time;  /* when this attempt saved or saw it; 0 if it is from before */
    msec_t next_request;
    char next_reason[STATUS_WORD_MAX]; /* interval or timeout */
    msec_t limit;
    /* Once it has ended: */
    char outcome[STATUS_WORD_MAX];  /* finished, failed, requeued, stopped or cancelled */
    char ending[256];               /* why, as a word if it is requeued, or else a clause */
    char go_on[STATUS_COMMAND_MAX]; /* unless it is finished: the command that continues it */
};

/* What is fixed for the attempt. */
struct whereabouts {
    char cluster[128];
    int64_t job;
    int64_t attempt;
    int64_t array_job; /* or -1 */
    int64_t array_task;
    char array_dir[PATH_MAX]; /* above all of the array's tasks, if the submission says so */
    char name[256];
    char nodes[1024]; /* as Slurm writes them */
    int64_t node_count;
    int64_t gpus;
    /* Where the lead agent is: batch (scancel --batch reaches it), srun (the steps' agents stand in
     * for it), or local (there is no Slurm job; it is `pid` on `host`). */
    char lead[STATUS_WORD_MAX];
    char host[256];
    int64_t pid;
    msec_t queued; /* when the job was submitted or requeued */
    msec_t began;
};

struct run_status {
    msec_t time;
    msec_t refresh; /* a file that is much older than this has no coordinator behind it */
    msec_t output;  /* when the job's log last grew, if the progress has no patience */
    struct whereabouts where;
    struct progress progress;
};

/* For how long the attempt had shown no progress when the status was written. */
msec_t status_idle(const struct run_status *status);
bool status_is_stuck(const struct run_status *status);

int status_write(const char *dir, const struct run_status *status, struct fault *fault);

/* Returns 1, or 0 if there is none (as under a coordinator of release 0.1), or -1. */
int status_read(const char *dir, struct run_status *status, struct fault *fault);

#endif
