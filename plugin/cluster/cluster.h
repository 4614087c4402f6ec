/* All that we ask of the cluster: of Slurm or, outside a job, of its stand-in. Each call may block
 * for as long as the controller takes. */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "coordinator/core/attempt.h"

#define NODE_LIST_MAX 4096

struct cluster {
    char name[128];
    msec_t kill_wait;
    msec_t node_timeout;
    msec_t requeue_delay; /* Slurm's own */
    bool signals_reach_all;
    bool tracks_by_group;
    bool preempts_by_partition;
    bool listens_on_one_address;
    bool appends_to_logs;
    bool preempts;
    bool has_ipv6;
    bool stretches;    /* backfill gives a job with --time-min the whole hole, and not just that */
    bool ranks_by_age; /* a job's priority is mostly its wait, which a requeue resets */
    uint16_t ports[2]; /* SrunPortRange, or zeros */
};

struct job_record {
    struct job_view view; /* its end by the wall clock */
    bool completing;
    bool has_left_its_host; /* it is requeued, and Slurm does not wait for its script to end */
    bool waits_or_runs;
    bool held;
    int64_t begin; /* by the wall clock, in seconds */
    bool is_batch;
    bool requeueable;
    bool has_one_node;
    bool is_heterogeneous;
    bool is_guest;   /* it was submitted to another cluster of the federation */
    msec_t time_min; /* or 0 */
    bool backfilled;
    bool in_array;
    uint32_t array_id;
    uint32_t task_id;
    uint32_t throttle; /* the array's %N, or 0 */
    uint32_t restarts;
    uint32_t user;
    uint32_t node_count;
    int64_t submitted;
    char name[VALUE_MAX];
    char work_dir[PATH_MAX];
    char partition[256];
    char qos[256];
    char account[256];
    char reservation[256];
    char features[1024];
    char per_node[256]; /* its --gres */
    char cluster[128];
    char origin[128]; /* of a guest */
    char nodes[NODE_LIST_MAX];
    uint32_t gpus;
    int64_t started;
    char excluded[NODE_LIST_MAX];
    char required[NODE_LIST_MAX];
    bool lists_are_whole;
    char comment[1024];
    bool comment_is_whole;
};

struct partition {
    msec_t grace;         /* NEVER if its jobs are not preempted */
    msec_t default_limit; /* for a job without --time; 0 if it is not known */
};

/* Takes a line for the job's log. */
typedef void cluster_note(const char *line);

/* Where the lead agent is, as the status file has it: "batch", "srun" or "local". It is our parent.
 */
const char *cluster_lead(void);
bool cluster_is_local(void);

/* Such an id means one job on all clusters of a federation: its top six bits number the origin. */
static inline bool cluster_is_federated(uint32_t id)
{
    return id >> 26 != 0;
}

int cluster_load(struct cluster *cluster, struct fault *fault);

/* Asks now, so that a cluster_load that follows soon need not. */
void cluster_load_ahead(void);

/* Fails with ESRCH if Slurm does not know the job, or does not show it to this user. From the first
 * answer on, clock_wall is the controller's. */
int cluster_load_job(uint32_t id, struct job_record *record, struct fault *fault);

/* Whether Slurm knows a job that it did not show: 1, 0 or -1. */
int cluster_hides_job(uint32_t id, struct fault *fault);

int cluster_allow_requeue(uint32_t id, struct fault *fault);

/* Requeues the attempt that has made `restarts` restarts, unless it is cancelled or over, and
 * loads the job as it is afterwards. Fails with EPERM if trying again would not help. */
int cluster_requeue(uint32_t id, uint32_t restarts, struct job_record *record, struct fault *fault);

/* Lets a requeued job start `gap` from now, unless it is held or somebody has set its begin time.
 * Slurm sets its own only once our step has gone, and only if none lies ahead. */
int cluster_hasten(uint32_t id, const struct job_record *record, msec_t gap, struct fault *fault);

int cluster_set_comment(uint32_t id, const char *comment, struct fault *fault);

/* How the attempt that started in that second has ended, as sacct has it; or NULL. */
const char *cluster_recorded_state(uint32_t id, const char *cluster, int64_t started);

/* 1 if Slurm has it down, or it has booted after `since`, or its slurmd's port does not answer.
 * -1 if Slurm does not show it. */
int cluster_node_has_died(const char *node, msec_t since);

/* Appends each of the job's nodes, and a comma, that Slurm has down or that has booted since. */
void cluster_list_died(uint32_t id, msec_t since, char *list, size_t size);

/* NEVER if the partition's jobs are not preempted. */
msec_t cluster_grace(const char *partition);

/* The limit of a job without --time, or 0 if Slurm does not tell. */
msec_t cluster_default_limit(const char *partition);

/* Adds what it can of `nodes`, parted by commas, to those that the requeued job excludes. */
void cluster_exclude(uint32_t id, const struct job_record *record, const char *nodes,
                     cluster_note *note);

#endif
