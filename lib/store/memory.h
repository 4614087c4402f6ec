/* What a run learns and remembers, beside its checkpoints. */
#ifndef STORE_MEMORY_H
#define STORE_MEMORY_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "protocol/claim.h"
#include "util/clock.h"
#include "util/fault.h"

/* What the coordinator's decisions need. */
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
    bool staged;     /* the run has stages */
    bool succeeded;  /* this stage has */
    int64_t command; /* a hash of the one that it last started, or 0 */
    /* Each change of a stage's command is a revision of the run. */
    int64_t revision;    /* the last; of a stage, its own last */
    int64_t built_on;    /* the run's, when this stage last started */
    int64_t completions; /* jobs that ran to their end; of a stage, those before it last started */
    bool renew;          /* this stage is to start afresh */
    struct claim claim;
    int64_t program; /* the fingerprint of the last that named this run by its dir= */
    bool unfinished; /* it was not seen to end by itself */
    bool has_alike;  /* a further run's dir= differs from this one's only by a date */
    bool has_runs;   /* another dir= has a run below this one */
    /* For one job: */
    bool started;
    bool named;         /* by a program's dir= */
    bool at_risk;       /* it runs, and has not yet made an orderly stop */
    bool finished;      /* its script ran to its end */
    int64_t known_step; /* of the newest checkpoint that the stall count has allowed for */
    int64_t load_crashes;
    bool reject;    /* the newest checkpoint is to be passed over */
    bool fell_back; /* that was done, and there has been no progress since */
    char first_out[64];
    int64_t gpu_faults; /* failures that were laid on a GPU, since the last progress */
    msec_t job_time;    /* that its attempts have run */
    /* For a coordinator that takes over within an attempt: */
    bool progressed;
    bool judged;
    bool stop_given; /* by autoresume stop */
    bool stop_done;  /* the job has ended since, so whoever starts it again means to */
};

/* What choosing among other programs' checkpoints needs. Stamps are file times. */
struct selection {
    /* For as long as the run id lasts: */
    char family[PATH_MAX];
    int64_t since;       /* those up to this stamp are from before --ckpt-from */
    bool afresh;         /* the run began with --ckpt-from=none */
    char parent_run[64]; /* of a stage: the run that it is part of */
    /* For one job: */
    int64_t rejected; /* the stamp of one that killed the attempts which loaded it */
};

struct store;

/* Returns whether this job has remembered anything here before, or -1. Nothing here is needed to
 * keep a checkpoint safe, so a damaged file is an empty one. */
int store_recall(const struct store *store, struct memory *memory, struct selection *selection,
                 struct fault *fault);

int store_remember(const struct store *store, const struct memory *memory,
                   const struct selection *selection, struct fault *fault);

#endif
