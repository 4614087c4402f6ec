/* A run's folder, as the job that owns it sees it. Runs as the job's user. One thread at a time may
 * use a store. */
#ifndef STORE_STORE_H
#define STORE_STORE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"
#include "util/fault.h"

#define STORE_KEEP_ALL 0
#define TOKEN_SIZE 33
#define REASON_SIZE 512

struct store;

struct store_job {
    char cluster[128];
    uint32_t id;
    uint32_t attempt;
    /* Tells a restarted coordinator from a new job with a reused id: any number that stays the same
     * within an attempt, such as the job's submit time. With 0, attempt 0 counts as the same job
     * only if its store was never closed. */
    int64_t stamp;
    uint32_t predecessor; /* the job whose next attempt this one is, or 0 */
    uint32_t user;        /* of a folder's earlier owner: whose file its claim is */
};

/* Are the contents of this checkpoint as they were committed, as far as can be told? 1, or 0 with
 * the reason, or -1 with errno and the name of the file that could not be read. */
typedef int store_check(void *context, const char *checkpoint, char reason[REASON_SIZE]);

struct store_hooks {
    /* Does this earlier owner still run or wait in the queue? 1, 0, or -1 with the fault set. */
    int (*alive)(void *context, const struct store_job *owner, struct fault *fault);
    /* Takes a line for the job's log, without our prefix. */
    void (*note)(void *context, const char *line);
    void *context;
    store_check *check; /* before a checkpoint is offered; may be NULL */
};

struct store_checkpoint {
    char path[PATH_MAX]; /* empty if there is none */
    int64_t step;        /* -1 if there is none, or if it has no number */
};

/* Makes the folder if need be, becomes its owner, and clears away what a killed save left. `dir` is
 * absolute. `from` is "latest", "none" or an absolute path; it acts the first time that this job
 * opens the folder. */
struct store *store_open(const char *dir, const char *from, const struct store_job *job,
                         const struct store_hooks *hooks, struct fault *fault);

/* Removes this attempt's staging folder if it is empty, and frees the store. Takes NULL. */
void store_close(struct store *store);

const char *store_run_id(const struct store *store);

/* The newest whole checkpoint: the one found by store_open, then each one committed. */
const struct store_checkpoint *store_latest(const struct store *store);

/* Judges and chooses as store_open does, for a program that is about to start again. */
int store_choose_again(struct store *store, struct fault *fault);

/* Whether that is the PATH of `from`, with nothing committed since. */
bool store_offers_start(const struct store *store);

/* Whether the job has never opened this folder before, whatever its attempt's number. */
bool store_is_first_visit(const struct store *store);

/* Whether a later attempt of the job has opened `dir`. Any thread may ask. */
bool store_has_later_attempt(const char *dir, const struct store_job *job);

/* Whether there is another checkpoint to fall back on. */
bool store_has_older(const struct store *store);

/* Sets the newest checkpoint aside, and offers the one before it. */
int store_reject_latest(struct store *store, struct fault *fault);

/* Does what a `from` of "none" does. */
int store_start_afresh(struct store *store, struct fault *fault);

/* A folder of this attempt's own, in which saves are made. A rank that sees it shares our files. */
const char *store_staging(const struct store *store);

/* Makes an empty folder for save number `save` of this attempt, or names the one that it has. */
int store_begin(struct store *store, uint32_t save, char folder[PATH_MAX], struct fault *fault);

struct store_commit {
    uint32_t save;
    int64_t step;
    uint32_t ranks;
    bool keep; /* never prune it */
    /* Set by store_commit: */
    bool progress; /* a higher step than any that this job started from or saved */
    int64_t files;
    int64_t bytes;
};

/* Makes the files durable, writes the manifest, and publishes the checkpoint by rename. On failure
 * the save is discarded and every earlier checkpoint stands. Committing the last committed save
 * again, as a restarted coordinator may, succeeds and changes nothing. */
int store_commit(struct store *store, struct store_commit *commit, struct fault *fault);
/* The number of the save that was committed last, if that was in this attempt; otherwise 0. */
uint32_t store_last_save(const struct store *store);

/* Records the commit in the job's state too. Nobody need wait for that: store_open reads the
 * manifests, so the checkpoint stands without it. */
int store_write_state(struct store *store, struct fault *fault);

/* Moves an abandoned save to the trash. */
void store_discard(struct store *store, uint32_t save);

/* What this job's checkpoints carry, and no other's. */
const char *store_token(const struct store *store);

/* Deletes what is in the trash of `dir`. It can be slow, and may run in another thread. */
int store_empty_trash(const char *dir, struct fault *fault);

/* How many full attempts in a row this job has made without progress. */
int store_stalls(const struct store *store);
int store_set_stalls(struct store *store, int stalls, struct fault *fault);

/* What a job would start from. Reads only, and needs no ownership; a missing folder is empty. */
int store_peek(const char *dir, struct store_checkpoint *latest, struct fault *fault);

struct store_entry {
    char path[PATH_MAX];
    int64_t step;
    int64_t files;
    int64_t bytes;
    msec_t time;              /* of the commit, since the epoch */
    bool kept;                /* marked as never to be pruned */
    bool manifest;            /* false if it was saved outside a job */
    bool whole;               /* the first whole entry is the one that a new job resumes from */
    char reason[REASON_SIZE]; /* why it is not whole */
};

struct store_listing {
    struct store_entry *entries; /* newest first */
    size_t count;
};

/* Lists and judges our checkpoints in `dir`. Reads only; a missing folder is empty. */
int store_list(const char *dir, struct store_listing *listing, struct fault *fault);
void store_list_free(struct store_listing *listing);

/* Marks one of our checkpoints (or DIR/latest) as never to be pruned. Needs no ownership, and is
 * safe beside a running job. Fails with EINVAL if `path` exists and is not one of ours. */
int store_keep(const char *path, struct fault *fault);

/* The same for the checkpoint that a job's --ckpt-from names or lies in, if it is one that could be
 * pruned. Returns whether it is marked. */
bool store_keep_start(const char *from);

#endif
