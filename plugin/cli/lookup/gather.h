/* Collects the runs that a command is about, and keeps their state up to date. */
#ifndef CLI_LOOKUP_GATHER_H
#define CLI_LOOKUP_GATHER_H

#include "cli/lookup/run_state.h"

struct runs {
    struct run *all;
    size_t count;
    size_t room;
    struct queue queue;
    bool answered;   /* whether the queue is Slurm's last word */
    bool complained; /* that it does not answer */
    size_t others;   /* the caller's jobs that wait or run, and have no folder */
};

/* Each name is a job id, a run's folder, or that of an array. Returns an exit status, having said
 * what is wrong with a name; the other names' runs are there all the same. A job that waits for its
 * first attempt, or is just beginning it, is there with no folder. */
int gather_named(const char *const *names, size_t count, struct runs *runs);

/* The caller's runs that wait or run, and those that have ended since `since`. Returns an exit
 * status. */
int gather_mine(msec_t since, struct runs *runs);

/* Asks Slurm once about all the runs, and judges each anew by what its folder last said. */
void gather_ask_slurm(struct runs *runs);

const struct queue *gather_queue(const struct runs *runs);

void gather_free(struct runs *runs);

#endif
