/* libautoresume: lets a program checkpoint when its Slurm job asks, and carry on afterwards.
 *
 * The library needs libc only. It never prints, exits or installs a signal handler. A failing call
 * returns -1 or NULL, sets errno, and leaves its text in autoresume_error(). One thread at a time
 * may use a handle, except for the writer of a save in the background. */
#ifndef AUTORESUME_H
#define AUTORESUME_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct autoresume autoresume_t;

/* Zero it, then set what you need. */
struct autoresume_options {
    int32_t rank;       /* read only when world_size is set */
    int32_t world_size; /* 0: take both from the launcher's variables */
    const char *dir;    /* the folder outside a job; in one, names the run. NULL: the default */
    uint64_t reserved[6];
};

enum {
    AUTORESUME_CONTINUE = 0,
    AUTORESUME_SAVE = 1, /* from autoresume_poll: save this step now */
    AUTORESUME_STOP = 2, /* from autoresume_commit: exit now; the job takes it from here */
};

/* Flags for autoresume_begin. */
#define AUTORESUME_KEEP 1u       /* never prune this checkpoint */
#define AUTORESUME_BACKGROUND 2u /* another thread writes it, and commits or aborts */

/* Joins the job, or runs alone outside one. `options` may be NULL. Does not wait for other ranks.
 */
autoresume_t *autoresume_attach(const struct autoresume_options *options);

/* The newest whole checkpoint, or NULL if there is none. `step` may be NULL; it gets 0 when there
 * is no checkpoint. The path lasts until the next commit. */
const char *autoresume_latest(autoresume_t *run, int64_t *step);

/* Call between updates, with the same steps on every rank. Returns AUTORESUME_CONTINUE, or
 * AUTORESUME_SAVE on all ranks at the same step, or -1 if `step` is negative or went back. */
int autoresume_poll(autoresume_t *run, int64_t step);

/* Returns the folder to fill, under a temporary name. Every rank calls it; any may write. It may
 * be called unasked, and the commit then never says to stop. It first waits for the rank's GPUs; if
 * one has failed or hangs, it abandons the checkpoint on all ranks. */
const char *autoresume_begin(autoresume_t *run, int64_t step, unsigned flags);

/* Call with your files closed. Waits for all ranks, and until the checkpoint is durable. Returns
 * AUTORESUME_CONTINUE or AUTORESUME_STOP, or -1 if the checkpoint was abandoned. */
int autoresume_commit(autoresume_t *run);

/* Abandons the checkpoint on all ranks, in place of autoresume_commit. The others get `why`. */
void autoresume_abort(autoresume_t *run, const char *why);

/* Call once the writer of a background save has started. Returns AUTORESUME_CONTINUE at once, and
 * you train and poll on; but if the job wants to stop, it does as autoresume_wait. */
int autoresume_handoff(autoresume_t *run);

/* Waits for the writer of a background save, and returns what its commit did. With nothing left to
 * report, returns AUTORESUME_CONTINUE. Call it before you begin another unasked. */
int autoresume_wait(autoresume_t *run);

/* Frees the handle. It waits for a background save, and abandons any other. Takes NULL. */
void autoresume_detach(autoresume_t *run);

/* Bracket a long stretch without polls, such as an evaluation: other ranks that wait for this one
 * in a checkpoint do not give up on it meanwhile, it is no hang, and a checkpoint is asked for
 * before one that would not end in time. They nest. */
void autoresume_busy_begin(autoresume_t *run);
void autoresume_busy_end(autoresume_t *run);

/* Why the checkpoint now asked for is wanted: "timeout", "preempt", "requeue", "signal" or
 * "interval". NULL when none is asked for. Later releases may add words. */
const char *autoresume_reason(const autoresume_t *run);

/* Seconds until the job's time limit, or -1 if there is none. */
double autoresume_time_left(const autoresume_t *run);

/* Gives the step at which the run ends, counted as for autoresume_poll; 0 if it is not known. Rank
 * 0's counts. It is for forecasts only, and ends nothing. */
void autoresume_set_total(autoresume_t *run, int64_t total);

const char *autoresume_dir(const autoresume_t *run); /* absolute */
int autoresume_rank(const autoresume_t *run);
int autoresume_world_size(const autoresume_t *run);

/* 1 while a job watches over this rank and may ask it to save, else 0. */
int autoresume_supervised(const autoresume_t *run);

/* The text of this thread's last error. */
const char *autoresume_error(void);

#ifdef __cplusplus
}
#endif

#endif
