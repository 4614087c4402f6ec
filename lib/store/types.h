/* The part of a folder's records that the coordinator's core reads and fills in. No I/O. */
#ifndef STORE_TYPES_H
#define STORE_TYPES_H

#include <stdbool.h>
#include <stdint.h>

#include "protocol/claim.h"
#include "util/clock.h"

#define REFUSED_TEXT_MAX 2048

/* What a run learns and remembers: see memory.h. */
struct memory {
    /* For as long as the run id lasts: */
    msec_t period;      /* between another program's checkpoints, or 0 */
    msec_t save_time;   /* the worst of late */
    int64_t save_count; /* how many that rests on */
    msec_t step_time;   /* likewise, from a request to the poll that takes it up */
    msec_t busy_time;   /* likewise */
    int64_t busy_step;  /* the last that a busy stretch followed */
    int64_t busy_every; /* steps, or 0 */
    msec_t run_time;
    int64_t losses; /* interruptions that came with no time to save */
    int64_t save_bytes;
    msec_t longest_step;
    bool signal_saves; /* the program has saved and ended on the checkpoint signal */
    bool staged;       /* the run has stages */
    bool succeeded;    /* this stage has */
    int64_t command;   /* a hash of the one that it last started, or 0 */
    /* Each change of a stage's command is a revision of the run. */
    int64_t revision;    /* the last; of a stage, its own last */
    int64_t built_on;    /* the run's, when this stage last started */
    int64_t completions; /* jobs that ran to their end; of a stage, those before it last started */
    bool renew;          /* this stage is to start afresh */
    struct claim claim;
    int64_t program;                /* the fingerprint of the last whose rank 0 attached */
    int64_t saver;                  /* and of the last that committed */
    char refused[REFUSED_TEXT_MAX]; /* the fingerprints of second programs, in hexadecimal */
    bool unfinished;                /* it was not seen to end by itself */
    bool has_alike; /* a further run's dir= differs from this one's only by a date */
    bool has_runs;  /* another dir= has a run below this one */
    /* For one job: */
    bool started;
    bool attached;      /* a program has, with a dir= or with none */
    bool at_risk;       /* it runs, and has not yet made an orderly stop */
    bool finished;      /* its script ran to its end */
    bool signal_harms;  /* the program has failed on the checkpoint signal, and saved nothing */
    bool has_had;       /* a checkpoint to resume from */
    int64_t known_step; /* of the newest checkpoint that the stall count has allowed for */
    int64_t load_crashes;
    bool reject;    /* the newest checkpoint is to be passed over */
    bool fell_back; /* that was done, and there has been no progress since */
    char first_out[64];
    int64_t gpu_faults; /* failures that were laid on a GPU, since the last progress */
    int64_t total;      /* the step at which the run ends, by the program's word; or 0 */
    msec_t job_time;    /* that its attempts have run */
    /* Under --auto-resume-fill: */
    int64_t spared;   /* thousandths of a whole attempt, by which its holes were shorter */
    msec_t too_short; /* the longest hole that held no progress */
    bool needs_whole; /* there has been none since */
    msec_t start_time, start_before; /* to the first work, in the last two attempts that did any */
    /* For a coordinator that takes over within an attempt: */
    bool progressed;
    bool judged;
    bool stop_given; /* by autoresume stop */
    bool stop_done;  /* the job has ended since, so whoever starts it again means to */
};

#define REQUEST_ID_SIZE 17

enum request_verb {
    REQUEST_CHECKPOINT, /* save, and go on */
    REQUEST_REQUEUE,    /* save, and go back in the queue */
    REQUEST_STOP,       /* save, and end with exit code 75 */
    REQUEST_VERBS
};

enum request_state {
    REQUEST_POSTED,
    REQUEST_TAKEN,
    REQUEST_DONE,    /* saved; for the other two verbs, Slurm may have yet to show the effect */
    REQUEST_REFUSED, /* or failed. The job goes on, unless the detail says otherwise */
    REQUEST_STATES
};

struct request {
    char id[REQUEST_ID_SIZE];
    enum request_verb verb;
    int64_t job; /* it is for this attempt of this job, and no other takes it */
    int64_t attempt;
    enum request_state state;
    int64_t step;     /* that was saved, or -1 */
    char detail[512]; /* a clause for people */
};

static inline const char *request_verb_name(enum request_verb verb)
{
    static const char *const names[] = { "checkpoint", "requeue", "stop", "request" };
    return names[verb];
}

#define STATUS_WORD_MAX 16
#define STATUS_COMMAND_MAX 4000 /* fits in a line of the log */

/* What the attempt's decisions know: see status.h. */
struct progress {
    /* starting: no step or checkpoint has been seen yet. Then training, busy, saving, running (the
     * script, after the ranks), stopping, and at last ended. */
    char state[STATUS_WORD_MAX];
    char way[STATUS_WORD_MAX]; /* handshake, signal, watch; none if no way is known yet */
    char stage[128];           /* or empty */
    int64_t ranks;
    int64_t step;    /* the last that was seen, or -1 */
    int64_t total;   /* the step at which the run ends, or 0 */
    msec_t advanced; /* when a new step, or another program's checkpoint, was last seen */
    /* A patience of 0 means that there is nothing by which to tell. */
    msec_t patience;         /* how long after that (or after `began`) it counts as stuck */
    int64_t step_us;         /* what a step has taken of late, in microseconds, or 0 */
    int64_t checkpoint_step; /* of the newest checkpoint, or -1 */
    msec_t checkpoint_time;  /* when this attempt saved or saw it; 0 if it is from before */
    msec_t next_request;
    char next_reason[STATUS_WORD_MAX]; /* interval or timeout */
    msec_t limit;
    msec_t last_request;  /* when it is to be asked to save for that limit */
    int64_t resumes_left; /* that may follow a time limit; -1 if there is no telling, or no cap */
    msec_t time_left;     /* that the site lets the job run and still resume; or 0 for any */
    /* Once it has ended: */
    char outcome[STATUS_WORD_MAX];  /* finished, failed, requeued, stopped or cancelled */
    char ending[256];               /* why, as a word if it is requeued, or else a clause */
    char go_on[STATUS_COMMAND_MAX]; /* unless it is finished: the command that continues it */
};

#endif
