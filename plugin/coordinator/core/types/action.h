/* What the attempt has its edges do. Lists of nodes are parted by commas. */
#ifndef CORE_TYPES_ACTION_H
#define CORE_TYPES_ACTION_H

#include "coordinator/core/types/plan.h"
#include "protocol/message.h"
#include "store/types.h"

#define STATUS_REFRESH (30 * SECOND)

enum look {
    LOOK_BRIEF,   /* for STOP, and free space */
    LOOK_FULL,    /* for other programs' checkpoints too */
    LOOK_AT_REST, /* the same, once the program has been cut or has failed */
    LOOK_ENDED,   /* or has ended in its own time, and so in no save */
};

/* How an attempt ended. */
struct conclusion {
    char ending[STATUS_WORD_MAX];
    bool resumes;
    bool is_wanted; /* the run is done or goes on elsewhere, or somebody has asked for its end */
    char stage[sizeof((struct progress *)0)->stage]; /* that the steps are of, or empty */
    int64_t step;                                    /* the last that was seen, or -1 */
    int64_t saved_step;                              /* or -1 */
};

struct commit {
    uint32_t save;
    int64_t step;
    int ranks;
    bool keep;
    /* For the record: */
    bool background;
    bool for_stop;
    msec_t took; /* so far */
    const char *reason;
};

/* With the member that each has, and the event that answers it. Those for one folder are done in
 * order. */
enum action_type {
    ACTION_SEND,         /* send */
    ACTION_SAY,          /* line */
    ACTION_LOAD_JOB,     /* EVENT_JOB */
    ACTION_REQUEUE,      /* requeue; never revives a cancelled job. EVENT_REQUEUED */
    ACTION_HASTEN,       /* lets the requeued job start after the plan's fast_requeue */
    ACTION_CHECK_NODES,  /* nodes. EVENT_NODES */
    ACTION_CHECK_GPUS,   /* gpus. EVENT_GPUS */
    ACTION_OPEN,         /* name, below the job's folder; may be repeated. EVENT_OPENED */
    ACTION_BEGIN,        /* save. EVENT_BEGUN */
    ACTION_COMMIT,       /* commit. EVENT_COMMITTED */
    ACTION_DISCARD,      /* save */
    ACTION_LOOK,         /* depth. EVENT_LOOKED */
    ACTION_REMEMBER,     /* remember */
    ACTION_RECORD,       /* record */
    ACTION_WRITE_STATUS, /* progress. EVENT_REQUESTS */
    ACTION_ANSWER,       /* answer */
    ACTION_CONCLUDE,     /* conclude; once, as the attempt ends */
    ACTION_OBEY_STOP,    /* removes the STOP file */
    ACTION_FINISH,       /* finish; the last */
};

struct action {
    enum action_type type;
    unsigned folder;
    union {
        struct {
            uint32_t agent;
            const struct message *message;
        } send;
        const char *line;
        struct {
            const char *exclude;
            msec_t digests_patience;
            const struct conclusion *conclusion; /* for when the folder cannot be told */
            struct next_limits next;
        } requeue;
        struct {
            const char *suspects;
            bool of_all; /* also ask Slurm about the job's other nodes */
        } nodes;
        struct {
            const char *skip;
            msec_t patience;
        } gpus;
        const char *name;
        uint32_t save;
        struct commit commit;
        enum look depth;
        struct {
            const struct memory *memory;
            int stalls;
        } remember;
        struct {
            const char *event;
            int64_t step;
            const char *detail;
        } record;
        const struct progress *progress;
        const struct request *answer;
        struct {
            const struct conclusion *conclusion;
            const char *detail;
        } conclude;
        struct {
            const struct message *word; /* for the lead agent, once all is written; or NULL */
            msec_t trash_patience;
            msec_t digests_patience;
        } finish;
    };
};

/* What the action points to lasts only for the call, which must not call back into the attempt. */
typedef void attempt_sink(void *context, const struct action *action);

#endif
