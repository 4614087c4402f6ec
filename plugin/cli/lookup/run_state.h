/* How one run stands, by its folder and Slurm's record together. */
#ifndef CLI_LOOKUP_RUN_STATE_H
#define CLI_LOOKUP_RUN_STATE_H

#include "cli/lookup/last_events.h"
#include "cli/lookup/locate.h"
#include "store/status.h"

/* In the order of the table. */
enum standing {
    STANDING_STUCK,
    STANDING_SILENT,  /* the job runs, and its coordinator writes no status */
    STANDING_LIVE,    /* the status has the word */
    STANDING_OLDER,   /* under a coordinator that never writes one */
    STANDING_OPENING, /* the attempt has yet to write one */
    STANDING_SUSPENDED,
    STANDING_LEAVING, /* the attempt is over, and the job still has its nodes */
    STANDING_QUEUED,
    STANDING_LOST, /* it left no ending, and Slurm cannot be asked */
    STANDING_ENDED,
};

struct run {
    struct located where;
    bool is_copy; /* the job that the folder names works in another */
                  /* From standing_read: */
    struct run_status status;
    bool has_status; /* of this job, though perhaps of an earlier attempt */
    struct traces traces;
    /* From standing_judge: */
    const struct queue_job *job; /* or NULL; it lasts as long as the queue */
    enum standing standing;
    int64_t attempt; /* the one that runs, waits or was the last; or -1 */
};

/* Reads the folder. If `where` names no job, it gets the folder's last; it stays -1 if none has
 * been there. */
int standing_read(struct run *run, struct fault *fault);

/* `queue` is NULL if Slurm was not asked, or did not answer. */
void standing_judge(struct run *run, const struct queue *queue);

/* Whether a coordinator has written the status of late. */
bool standing_is_fresh(const struct run_status *status);

/* Whether the status is that of the attempt which runs now. */
bool standing_is_current(const struct run *run);

bool standing_needs_attention(const struct run *run);

/* Of a job that Slurm says is running: whether its attempt ended long ago. */
bool standing_lingers(const struct run *run);

/* Whether it runs in a way that shows no progress, so that it can never be found stuck. */
bool standing_is_unseen(const struct run *run);

/* Whether it is a run of `autoresume run` outside Slurm. */
bool standing_is_local(const struct run *run);

/* Whether the last attempt that the folder tells of ended in a requeue. */
bool standing_was_requeued(const struct run *run);

/* Why it ended, as a clause; or "". */
const char *standing_ending(const struct run *run);

/* The command that continues a run whose job has ended unfinished; or "". */
const char *standing_go_on(const struct run *run);

/* One word, such as training, stuck, queued or finished. */
const char *standing_word(const struct run *run);

#endif
