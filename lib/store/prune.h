/* Deletes a folder's older checkpoints, for a job or for the user. Needs no open store, and is safe
 * beside one that commits. */
#ifndef STORE_PRUNE_H
#define STORE_PRUNE_H

#include "process/readers.h"
#include "store/store.h"

#define PRUNE_KEEP_DEFAULT 2

enum prune_fate {
    PRUNE_RECENT,  /* it is one of the newest */
    PRUNE_LEFT,    /* it is not for pruning: kept, torn, another job's, or with no manifest */
    PRUNE_SPARED,  /* it was due, and is needed */
    PRUNE_UNSURE,  /* it was due, and may be needed or could not be moved */
    PRUNE_DELETED, /* it is in the trash; in a dry run, it would be */
};

struct prune_result {
    int64_t step;
    int64_t bytes;
    enum prune_fate fate;
    bool was_offered;    /* to the job at work, and is due */
    char why[FAULT_MAX]; /* a clause; empty if it is deleted */
};

struct prune_plan {
    const char *dir;
    int64_t keep; /* at least 1 */
    bool dry_run;
    /* The job that is at work in the folder, or NULL. What it was offered is spared. */
    const struct store_job *job;
    bool job_is_over;
    bool is_cramped;   /* the next save needs that one's room, so only a reader spares it */
    const char *token; /* that job's, if only its own checkpoints count; else NULL */
    /* Called once, and only if a checkpoint is due. */
    void (*find_readers)(void *context, struct readers *readers);
    store_check *check; /* if set, one that counts as newest or furthest must pass it */
    void (*report)(void *context, const struct prune_result *result); /* newest first */
    void *context;
};

/* On failure it has deleted nothing. */
int prune_folder(const struct prune_plan *plan, struct fault *fault);

#endif
