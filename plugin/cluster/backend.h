/* What is behind cluster.h: Slurm, or this machine alone. Each call is described there. */
#ifndef CLUSTER_BACKEND_H
#define CLUSTER_BACKEND_H

#include "cluster/cluster.h"

struct backend {
    int (*load)(struct cluster *cluster, struct fault *fault);
    int (*load_job)(uint32_t id, struct job_record *record, struct fault *fault);
    /* NULL where there is no queue and there are no other nodes. */
    int (*node_has_died)(const char *node, msec_t since);
    void (*list_died)(const char *nodes, msec_t since, char *list, size_t size);
    const char *(*recorded_state)(uint32_t id, const char *cluster, int64_t started);
    int (*set_comment)(uint32_t id, const char *comment, struct fault *fault);
    struct partition (*partition)(const char *name);
    int (*hides_job)(uint32_t id, struct fault *fault);
    int (*allow_requeue)(uint32_t id, struct fault *fault);
    int (*requeue)(uint32_t id, uint32_t restarts, struct job_record *record, struct fault *fault);
    int (*hasten)(uint32_t id, const struct job_record *record, msec_t gap, struct fault *fault);
    void (*exclude)(uint32_t id, const struct job_record *record, const char *nodes,
                    cluster_note *note);
};

extern const struct backend backend_local;
extern const struct backend backend_slurm;

/* slurm.c */

/* Sets the job's list of excluded nodes, which Slurm allows only while it waits. */
int nodes_set_excluded(uint32_t id, const char *nodes, struct fault *fault);

/* database.c */

/* Returns the state with which the attempt's row has ended, JOB_RUNNING if it has not, or JOB_END
 * with no database. */
uint32_t database_read_row(uint32_t id, const char *cluster, int64_t started);

/* federation.c */

/* How the job stands where it was submitted. */
struct origin {
    uint32_t state; /* as Slurm has it */
    uint32_t restarts;
    char cluster[128];
};

/* False if the origin does not answer, or does not know the job. */
bool federation_ask_origin(uint32_t id, struct origin *origin);

/* Whether it was a cancel that ended the job's attempt on this cluster, and not our requeue. Waits
 * some seconds for slurmdbd to tell, and is false if that does not. */
bool federation_was_cancelled(uint32_t id, const struct job_record *attempt);

/* Cancels a job that its origin is about to put back in the queue. */
int federation_cancel(uint32_t id, const struct origin *origin);

/* nodes.c */

bool nodes_is_in(const char *node, const char *list);
int nodes_has_died(const char *node, msec_t since);
void nodes_list_died(const char *nodes, msec_t since, char *list, size_t size);
struct partition nodes_partition(const char *name);
void nodes_exclude(uint32_t id, const struct job_record *record, const char *nodes,
                   cluster_note *note);

#endif
