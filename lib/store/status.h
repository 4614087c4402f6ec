/* How a running attempt stands: DIR/.autoresume/status.json, in the job's folder and not a stage's.
 * Its coordinator replaces it at each change and every `refresh`. It is never synced, and no
 * decision rests on it. Times are by the wall clock, and 0 where there is none. */
#ifndef STORE_STATUS_H
#define STORE_STATUS_H

#include <limits.h>

#include "store/types.h"
#include "util/fault.h"

#define STATUS_FILE "status.json"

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
