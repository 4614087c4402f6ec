/* How one run stands, by its folder and Slurm's record together. */
#ifndef CLI_LOOKUP_RUN_STATE_H
#define CLI_LOOKUP_RUN_STATE_H

#include "cli/lookup/locate.h"
#include "store/last_events.h"
#include "store/status.h"

/* In the order of the table. */
enum run_state {
    RUN_STUCK,
    RUN_SILENT,  /* the job runs, and its coordinator writes no status */
    RUN_LIVE,    /* the status has the word */
    RUN_OLDER,   /* under a coordinator that never writes one */
    RUN_OPENING, /* the attempt has yet to write one */
    RUN_SUSPENDED,
    RUN_LEAVING, /* the attempt is over, and the job still has its nodes */
    RUN_QUEUED,
    RUN_LOST, /* it left no ending, and Slurm cannot be asked */
    RUN_ENDED,
};

struct run {
    struct located where;
    bool is_copy; /* the job that the folder names works in another */

    /* From run_read: */
    struct run_status status;
    bool has_status; /* of this job, though perhaps of an earlier attempt */
    struct last_events last;

    /* From run_judge: */
    const struct queue_job *job; /* or NULL; it lasts as long as the queue */
    enum run_state state;
    int64_t attempt; /* the one that runs, waits or was the last; or -1 */
};

/* Reads the folder. If `where` names no job, it gets the folder's last; it stays -1 if none has
 * been there. */
int run_read(struct run *run, struct fault *fault);

/* `queue` is NULL if Slurm was not asked, or did not answer. */
void run_judge(struct run *run, const struct queue *queue);

/* Whether a coordinator has written the status of late. */
bool run_status_is_fresh(const struct run_status *status);

/* Whether its attempt is not over: it runs, or is suspended. */
bool run_is_at_work(const struct run *run);

/* Whether the status is that of the attempt which runs now. */
bool run_is_current(const struct run *run);

bool run_needs_attention(const struct run *run);

/* Of a job that Slurm says is running: whether its attempt ended long ago. */
bool run_lingers(const struct run *run);

/* Whether it runs in a way that shows no progress, so that it can never be found stuck. */
bool run_is_unseen(const struct run *run);

/* Whether it is a run of `autoresume run` outside Slurm. */
bool run_is_local(const struct run *run);

/* Whether the last attempt that the folder tells of ended in a requeue. */
bool run_was_requeued(const struct run *run);

/* Why it ended, as a clause; or "". */
const char *run_ending(const struct run *run);

/* The command that continues a run whose job has ended unfinished; or "". */
const char *run_go_on(const struct run *run);

/* One word, such as training, stuck, queued or finished. */
const char *run_state_word(const struct run *run);

#endif
