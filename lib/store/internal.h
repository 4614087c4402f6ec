/* What the files of the store share. */
#ifndef STORE_INTERNAL_H
#define STORE_INTERNAL_H

#include "store/checkpoints.h"

/* What a job remembers from attempt to attempt. */
struct state {
    json_object *record; /* as read, so that a later release's keys survive */
    struct store_job job;
    char token[TOKEN_SIZE];
    struct name staging;
    bool closed;
    bool clearing;        /* `from` has yet to set the other checkpoints aside */
    char start[PATH_MAX]; /* the PATH of `from`, or empty */
    int64_t start_step;
    int64_t best;      /* the highest step started from or saved, or -1 */
    int64_t committed; /* the step last committed, or -1 */
    int64_t offered;   /* the step that the attempt was offered, or -1 */
    int64_t sequence;  /* the highest seen */
    int64_t stalls;
};

struct store {
    char dir[PATH_MAX];
    struct store_job job;
    struct store_hooks hooks;
    struct state state;
    bool first_visit;
    bool offered_before; /* by the coordinator before this one, so the program may have loaded it */
    int witness;         /* see durable_witness */
    char run_id[RUN_ID_SIZE];
    char staging[PATH_MAX];
    struct store_checkpoint latest;
    struct manifest last; /* of `latest`; zero if it has none */
};

void store_note(const struct store *store, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Says where the checkpoint that publishing replaced has gone, if there was one. */
void store_note_replaced(const struct store *store, const struct name *replaced);

/* Fails if another job, or a later attempt, has taken the folder since store_open. */
int store_check_owner(const struct store *store, const struct folder *folder, struct fault *fault);

/* Opens this attempt's staging folder, making it if need be. */
int store_open_staging(const struct store *store, const struct folder *folder);

/* owner.c */
int owner_claim(const struct store *store, const struct folder *folder, struct fault *fault);
int owner_check(const struct store_job *job, const struct folder *folder, struct fault *fault);

/* state.c */
enum record_state state_read(const struct folder *folder, const struct store_job *job,
                             struct state *state, struct fault *fault);
int state_reset(struct state *state, struct fault *fault);
int state_write(const struct folder *folder, struct state *state, struct fault *fault);
void state_free(struct state *state);

/* Refuses a folder that a later release has changed the layout of. */
int state_check_release(const struct folder *folder, struct fault *fault);

/* Reads the folder's run id. If it is lost, or with `renew`, takes `known` if there is one, and
 * else makes a new one. */
int state_run_id(struct store *store, const struct folder *folder, const char *known, bool renew,
                 struct fault *fault);

/* start.c */

/* Checks the PATH of `from`, and puts it into the state. Moves nothing. */
int start_resolve(struct store *store, const struct checkpoints *list, const char *from,
                  struct fault *fault);

/* Sets aside all checkpoints but the one that the job starts from. */
int start_apply_from(struct store *store, struct checkpoints *list, struct fault *fault);

/* Sets store->latest, and sets aside the torn checkpoints that would have come before it. */
int start_choose(struct store *store, const struct checkpoints *list, struct fault *fault);

/* prune.c: puts back what a killed pruning had not yet thrown away. */
void prune_undo(const struct folder *folder);

#endif
