/* What we ask of the other clusters of a federation, and of their slurmdbd. Runs as the job's user.
 */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "cluster/backend.h"
#include "cluster/libslurm.h"
#include "util/text.h"

/* Well within the default KillWait, which has begun by then. */
#define ROW_PATIENCE (10 * SECOND)
#define ROW_GAP (SECOND / 4)

bool federation_ask_origin(uint32_t id, struct origin *origin)
{
    job_info_msg_t *reply;
    if (slurm_load_job(&reply, id, SHOW_ALL | SHOW_FEDERATION | SHOW_SIBLING) != SLURM_SUCCESS)
        return false;
    bool found = false;
    for (uint32_t i = 0; i < reply->record_count && !found; i++) {
        const slurm_job_info_t *job = &reply->job_array[i];
        bool is_origin =
            job->cluster && job->fed_origin_str && !strcmp(job->cluster, job->fed_origin_str);
        found = ID_OF(job) == id && is_origin;
        if (found) {
            *origin = (struct origin){ .state = job->job_state, .restarts = job->restart_cnt };
            text_copy(origin->cluster, sizeof origin->cluster, job->cluster);
        }
    }
    slurm_free_job_info_msg(reply);
    return found;
}

/* The origin requeues a job by cancelling it here, so the job's record is the same either way. Only
 * its row tells, by CANCELLED or REQUEUED, which came first. */
bool federation_was_cancelled(uint32_t id, const struct job_record *attempt)
{
    msec_t end = clock_now() + ROW_PATIENCE;
    uint32_t state;
    while ((state = database_read_row(id, attempt->cluster, attempt->started)) == JOB_RUNNING &&
           clock_now() < end)
        clock_sleep(ROW_GAP);
    return state == JOB_CANCELLED;
}

/* A plain cancel would be passed on to this cluster, where the job is over already, and be lost. */
int federation_cancel(uint32_t id, const struct origin *origin)
{
    void *reply = NULL;
    if (slurm_load_federation(&reply) != SLURM_SUCCESS || !reply)
        return SLURM_ERROR;
    int result = SLURM_ERROR;
    int error = ESLURM_INVALID_CLUSTER_NAME;
    void *each = slurm_list_iterator_create(((slurmdb_federation_rec_t *)reply)->cluster_list);
    for (slurmdb_cluster_rec_t *cluster; (cluster = slurm_list_next(each));) {
        if (strcmp(cluster->name, origin->cluster) != 0)
            continue;
        working_cluster_rec = cluster;
        result = slurm_kill_job(id, SIGKILL, KILL_NO_SIBS);
        error = errno;
        working_cluster_rec = NULL;
    }
    slurm_destroy_federation_rec(reply);
    errno = error;
    return result;
}
