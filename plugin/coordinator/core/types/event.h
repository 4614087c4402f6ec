/* What the attempt is told. */
#ifndef CORE_TYPES_EVENT_H
#define CORE_TYPES_EVENT_H

#include "protocol/message.h"
#include "store/types.h"

#define REQUESTS_MAX 16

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
    bool given_back; /* it was ended by its own command, whatever the exit code */
    msec_t end;      /* or NEVER */
    msec_t length;   /* of the limit, or NEVER */
};

static inline bool job_view_runs(const struct job_view *view)
{
    return view->state == JOB_IS_RUNNING || view->state == JOB_IS_SUSPENDED;
}

/* What a look at a folder found. Stamps are file times: they compare only with each other. */
struct look_result {
    bool stop_file;
    bool end_file;          /* that of --auto-resume-until is there */
    bool surveyed;          /* the rest is filled in */
    int64_t finished_stamp; /* of that, or else of the newest *.finished; or 0 */
    int64_t stamp;          /* of the checkpoint that another program wrote last, or 0 */
    int64_t step;           /* its number, or -1 */
    bool new_family;        /* its number does not compare with those before */
    bool advanced;          /* another family has a higher number than it had */
    const char *name;
    const char *regress; /* the name of a new one that is below the one we offered, or NULL */
    bool unloaded;       /* or rather: that was begun with none of the old ones read */
    const char *advice;  /* with `regress`: how to make the program load, by its files' names */
    bool writing;
    bool did_not_fit;   /* that program's last save */
    bool lacks_room;    /* it has ended, and a trial write does not fit */
    bool fails_quietly; /* at the opening: it may not notice that, as on NFS */
    msec_t took;
};

struct opening {
    const char *dir;
    const char *run_id;
    const char *staging;
    const char *latest; /* for the handshake, or "" */
    int64_t latest_step;
    uint32_t last_save;     /* that a coordinator before us published in this attempt, or 0 */
    const char *checkpoint; /* the one to offer, or "" */
    int64_t step;           /* its number, or -1 */
    bool ours;              /* it is one for the handshake */
    bool is_start;          /* it is the PATH of --ckpt-from */
    bool has_older;
    bool is_unseen; /* it has no step, and came after the last look of the attempt before */
    int stalls;
    struct memory memory;
    struct look_result found;
};

struct stored {
    uint32_t save;
    const char *path;
    bool progress; /* these two of a commit */
    int64_t bytes;
};

/* With the member that each has. */
enum event_type {
    EVENT_TIME,
    EVENT_HEARD,      /* heard. With an error, the link was lost and not closed */
    EVENT_JOB,        /* job */
    EVENT_REQUEUED,   /* job, as it is afterwards */
    EVENT_OPENED,     /* opening */
    EVENT_BEGUN,      /* stored */
    EVENT_COMMITTED,  /* stored */
    EVENT_LOOKED,     /* found */
    EVENT_STIRRED,    /* an agent has seen a file being written */
    EVENT_NODES,      /* failed_nodes: those asked about that have died or restarted. With an
                       * error, Slurm has not shown them all */
    EVENT_GPUS,       /* failed_nodes */
    EVENT_REQUESTS,   /* posted: all that await their last answer */
    EVENT_SUPERSEDED, /* a later attempt of the job has begun. Nothing is written from now on */
};

struct event {
    enum event_type type;
    unsigned folder;
    const char *error; /* or NULL */
    bool final;        /* trying again would not help */
    union {
        struct {
            uint32_t agent; /* small numbers, which may be used again once one is lost */
            const struct message *message; /* first its MSG_HELLO; NULL when it is lost */
        } heard;
        struct job_view job;
        const struct opening *opening;
        struct stored stored;
        struct look_result found;
        const char *failed_nodes;
        struct {
            const struct request *requests;
            int count;
        } posted;
    };
};

#endif
