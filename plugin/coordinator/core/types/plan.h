/* What is fixed for an attempt. */
#ifndef CORE_TYPES_PLAN_H
#define CORE_TYPES_PLAN_H

#include <limits.h>

#include "config/fill.h"
#include "config/options.h"
#include "protocol/contact.h"
#include "store/types.h"

#define STALLS_MAX 2
#define FOLDERS_MAX 256
#define NODE_NAME_MAX 64
#define GO_ON_MAX STATUS_COMMAND_MAX

/* How a further attempt comes about. */
enum resume_by {
    RESUME_BY_REQUEUE,
    RESUME_BY_RERUN, /* a free-standing srun asks for a new allocation */
    RESUME_NEVER,
};

/* What the site allows the job. Zeros allow all. */
struct site_limits {
    char no_resume[256]; /* why it gets no further attempt, as a clause that follows "since" */
    bool max_is_capped;  /* settings.max is the site's cap, and not what the user asked for */
    msec_t total_time;   /* for all its attempts together */
};

/* How the job takes holes in the schedule, and how this attempt came by its own. */
struct fill {
    struct fill_terms terms;
    bool stretches;    /* backfill gives the whole hole, and not just `least` */
    bool ranks_by_age; /* so each start uses up a place in the queue */
    msec_t whole;      /* the job's own limit */
    msec_t least;      /* the shortest hole that it would take */
    msec_t waited;     /* in the queue */
    msec_t prolog;     /* from Slurm's start of it to ours */
};

/* What the next attempt is to ask Slurm for. Zeros: the whole limit, and the same holes. */
struct next_limits {
    msec_t limit;
    msec_t least;
};

struct plan {
    struct settings settings;
    struct site_limits site_limits;
    struct fill fill;
    bool syslog;
    bool local; /* there is no Slurm: autoresume run starts the attempts */
    char dir[VALUE_MAX];
    bool dir_given;
    bool signal_given;             /* by the user, and not by a default */
    bool trap_comes_first;         /* it is for the script if that traps it, as by --signal=B: */
    char go_on[GO_ON_MAX];         /* the command that continues the run once this job is over */
    char go_on_unsaved[GO_ON_MAX]; /* the same, while the run has only --ckpt-from=PATH */
    uint32_t job;
    uint32_t first_job; /* of a free-standing srun's allocations */
    uint32_t attempt;
    unsigned generation; /* how many coordinators came before this one */
    bool taking_over;    /* one of those has let the script start */
    bool after_oom; /* it takes over from a batch step that was killed whole, for want of memory */
    enum resume_by resume_by;
    const char *why_never;
    bool ends_with_tasks;   /* a free-standing srun gives the job its tasks' status */
    bool below_script;      /* the lead agent is an srun's, in a batch script that has none */
    bool signals_reach_all; /* Slurm signals every process of a step, and not only the agents */
    bool tracks_by_group;
    msec_t poll_interval;
    msec_t fast_requeue; /* or TIME_OFF */
    msec_t node_mtbf;
    uint32_t nodes;
    uint32_t gpus;
    msec_t kill_wait;
    msec_t node_timeout; /* after which Slurm gives up a silent node; 0 if it never does */
    msec_t grace;        /* before a preemption; NEVER if we know of none */
    char node[NODE_NAME_MAX];
    char launchers[VALUE_MAX];
    const char *recipes; /* the site's and the user's, packed; or NULL */
    struct contact contact;
    uint32_t seed;
};

#endif
