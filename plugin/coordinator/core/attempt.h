/* The coordinator's decisions for one attempt, as a pure state machine: events and the time go in,
 * actions come out. It touches no socket, file, clock or Slurm call, so tests can drive it. */
#ifndef CORE_ATTEMPT_H
#define CORE_ATTEMPT_H

#include <limits.h>

#include "config/options.h"
#include "protocol/contact.h"
#include "protocol/message.h"
#include "store/memory.h"
#include "store/request.h"
#include "store/status.h"

#define STALLS_MAX 2
#define FOLDERS_MAX 256
#define NODE_NAME_MAX 64
#define REQUESTS_MAX 16
#define GO_ON_MAX STATUS_COMMAND_MAX
#define REPORT_REFRESH (30 * SECOND)

/* How a further attempt comes about. */
enum again {
    AGAIN_REQUEUE,
    AGAIN_RERUN, /* a free-standing srun asks for a new allocation */
    AGAIN_NEVER,
};

/* What the site allows the job. Zeros allow all. */
struct allowance {
    char no_resume[256]; /* why it gets no further attempt, as a clause that follows "since" */
    bool max_is_capped;  /* settings.max is the site's cap, and not what the user asked for */
    msec_t total_time;   /* for all its attempts together */
};

/* What is fixed for the attempt. */
struct plan {
    struct settings settings;
    struct allowance allowance;
    bool syslog;
    bool local; /* there is no Slurm: autoresume run starts the attempts */
    char dir[VALUE_MAX];
    bool dir_given;
    bool signal_given;             /* by the user, and not by a default */
    char go_on[GO_ON_MAX];         /* the command that continues the run once this job is over */
    char go_on_unsaved[GO_ON_MAX]; /* the same, while the run has only --ckpt-from=PATH */
    uint32_t job;
    uint32_t first_job; /* of a free-standing srun's allocations */
    uint32_t attempt;
    unsigned generation; /* how many coordinators came before this one */
    bool taking_over;    /* one of those has let the script start */
    bool after_oom; /* it takes over from a batch step that was killed whole, for want of memory */
    enum again again;
    const char *why_never;
    bool below_script;      /* the lead agent is an srun's, in a batch script that has none */
    bool signals_reach_all; /* Slurm signals every process of a step, and not only the agents */
    bool tracks_by_group;
    msec_t poll_interval;
    msec_t fast_requeue; /* or TIME_OFF */
    msec_t node_mtbf;
    uint32_t nodes;
    uint32_t gpus;
    msec_t kill_wait;
    msec_t grace; /* before a preemption; NEVER if we know of none */
    char node[NODE_NAME_MAX];
    char launchers[VALUE_MAX];
    struct contact contact;
    uint32_t seed;
};

enum job_state {
    JOB_IS_RUNNING,
    JOB_IS_SUSPENDED,
    JOB_IS_REQUEUED,
    JOB_IS_TIMED_OUT,
    JOB_IS_PREEMPTED,
    JOB_IS_NODE_FAILED,
    JOB_IS_CANCELLED, /* or over in some other way that we must not undo */
};

/* Times are by a steady clock that read the wall clock's time when the coordinator started. */
struct job_view {
    enum job_state state;
    bool in_grace;
    msec_t end;    /* or NEVER */
    msec_t length; /* of the limit, or NEVER */
};

enum look {
    LOOK_BRIEF,   /* for STOP, and free space */
    LOOK_FULL,    /* for other programs' checkpoints too */
    LOOK_AT_REST, /* the same, once the program has ended */
};

/* What a look at a folder found. Stamps are file times: they compare only with each other. */
struct sight {
    bool stop_file;
    bool surveyed;          /* the rest is filled in */
    int64_t finished_stamp; /* of the newest *.finished, or 0 */
    int64_t stamp;          /* of the checkpoint that another program wrote last, or 0 */
    int64_t step;           /* its number, or -1 */
    bool new_family;        /* its number does not compare with those before */
    bool advanced;          /* another family has a higher number than it had */
    const char *name;
    const char *regress; /* the name of a new one that is below the one we offered, or NULL */
    bool writing;
    msec_t took;
};

struct opening {
    const char *dir;
    const char *run_id;
    const char *staging;
    const char *latest; /* for the handshake, or "" */
    int64_t latest_step;
    const char *checkpoint; /* the one to offer, or "" */
    int64_t step;           /* its number, or -1 */
    bool ours;              /* it is one for the handshake */
    bool is_start;          /* it is the PATH of --ckpt-from */
    bool has_older;
    int stalls;
    struct memory memory;
    struct sight sight;
};

struct outcome {
    const char *path;
    bool progress;
    int64_t bytes;
};

/* How an attempt ended. */
struct conclusion {
    char ending[STATUS_WORD_MAX];
    bool resumes;
    char stage[sizeof((struct progress *)0)->stage]; /* that the steps are of, or empty */
    int64_t step;                                    /* the last that was seen, or -1 */
    int64_t saved_step;                              /* or -1 */
};

enum event_type {
    EVENT_TIME,
    EVENT_MESSAGE,   /* peer, message; the first from a peer is its MSG_HELLO */
    EVENT_PEER_LOST, /* peer */
    EVENT_JOB,       /* job, or error */
    EVENT_REQUEUED,  /* job as it is afterwards, or error and final */
    EVENT_OPENED,    /* folder, and opening, or error and final */
    EVENT_BEGUN,     /* folder, save, and outcome.path or error */
    EVENT_COMMITTED, /* folder, save, and outcome or error */
    EVENT_LOOKED,    /* folder, and sight or error */
    EVENT_NODES,     /* text: those of the nodes asked about that do not answer */
    EVENT_GPUS,      /* text: the nodes whose GPUs have failed */
    EVENT_REPORTED,  /* requests: all that await their last answer */
};

struct event {
    enum event_type type;
    uint32_t peer; /* small numbers, which may be reused after EVENT_PEER_LOST */
    const struct message *message;
    unsigned folder;
    uint32_t save;
    const char *error;
    bool final; /* trying again would not help */
    const char *text;
    struct job_view job;
    const struct opening *opening;
    struct sight sight;
    struct outcome outcome;
    const struct request *requests;
    int request_count;
};

/* Those that have an event are answered by it. The actions for one folder are done in order. */
enum action_type {
    ACTION_SEND,        /* peer, message */
    ACTION_SAY,         /* text */
    ACTION_LOAD_JOB,    /* EVENT_JOB */
    ACTION_REQUEUE,     /* text: nodes to exclude, length: how long it may wait for digests.
                         * Never revives a cancelled job. EVENT_REQUEUED */
    ACTION_HASTEN,      /* lets the requeued job start after the plan's fast_requeue */
    ACTION_CHECK_NODES, /* text: nodes, parted by commas. EVENT_NODES */
    ACTION_CHECK_GPUS, /* text: nodes to leave out, length: the most that it may take. EVENT_GPUS */
    ACTION_OPEN,       /* folder, text: its stage, or "". May be repeated. EVENT_OPENED */
    ACTION_BEGIN,      /* folder, save. EVENT_BEGUN */
    ACTION_COMMIT,     /* folder, save, step, count: ranks, keep, and for the record length (so
                        * far), background, text: the reason. EVENT_COMMITTED */
    ACTION_DISCARD,    /* folder, save */
    ACTION_LOOK,       /* folder, count: enum look. EVENT_LOOKED */
    ACTION_REMEMBER,   /* folder, memory, count: stalls */
    ACTION_RECORD,     /* folder, text: the event's name, step, detail */
    ACTION_REPORT,     /* progress. Looks for requests too. EVENT_REPORTED */
    ACTION_ANSWER,     /* request */
    ACTION_CONCLUDE,   /* conclusion, detail. Once, as the attempt ends */
    ACTION_OBEY_STOP,  /* removes the STOP file */
    ACTION_FINISH,     /* peer, message or NULL: sent once the log and the folder are written,
                        * the trash is empty or `count` has passed, and the digests are
                        * recorded or `length` has passed. The last */
};

struct action {
    enum action_type type;
    uint32_t peer;
    const struct message *message;
    unsigned folder;
    uint32_t save;
    int64_t step;
    int64_t count;
    bool keep;
    bool background;
    bool for_stop; /* the save was asked for so that the attempt can end */
    msec_t length;
    const char *text;
    const char *detail;
    const struct memory *memory;
    const struct progress *progress;
    const struct request *request;
    const struct conclusion *conclusion;
};

/* What the action points to lasts only for the call, which must not call back into the attempt. */
typedef void attempt_sink(void *context, const struct action *action);

struct attempt;

/* The plan must outlive the attempt. */
struct attempt *attempt_create(const struct plan *plan, const struct job_view *job, msec_t now,
                               attempt_sink *sink, void *context);
void attempt_destroy(struct attempt *attempt);

/* Returns when the attempt next wants EVENT_TIME, or NEVER. */
msec_t attempt_next(struct attempt *attempt, const struct event *event, msec_t now);

#endif
