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

static void *list_of(void *item)
{
    void *list = slurm_list_create(NULL);
    slurm_list_append(list, item);
    return list;
}

/* Returns the state with which the attempt's row has ended, JOB_RUNNING if it has not, or JOB_END
 * with no database. A connection is one transaction, and sees no write after its first read. */
static uint32_t read_row(uint32_t id, const struct job_record *attempt)
{
    void *database = slurmdb_connection_get(NULL);
    if (!database)
        return JOB_END;
    slurm_selected_step_t job = {
        .array_task_id = NO_VAL,
        .het_job_offset = NO_VAL,
        .step_id = { .job_id = id, .step_id = NO_VAL, .step_het_comp = NO_VAL },
    };
    slurmdb_job_cond_t wanted = {
        .cluster_list = list_of((char *)attempt->cluster),
        .step_list = list_of(&job),
        .db_flags = SLURMDB_JOB_FLAG_NOTSET,
        .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC,
    };
    uint32_t state = JOB_RUNNING;
    void *rows = slurmdb_jobs_get(database, &wanted);
    void *each = rows ? slurm_list_iterator_create(rows) : NULL;
    for (const slurmdb_job_rec_t *row; each && (row = slurm_list_next(each));) {
        if (row->start == attempt->started && row->end != 0)
            state = row->state;
    }
    if (rows)
        slurm_list_destroy(rows); /* and its iterator */
    slurm_list_destroy(wanted.cluster_list);
    slurm_list_destroy(wanted.step_list);
    slurmdb_connection_close(&database);
    return state;
}

/* The origin requeues a job by cancelling it here, so the job's record is the same either way. Only
 * its row tells, by CANCELLED or REQUEUED, which came first. */
bool federation_was_cancelled(uint32_t id, const struct job_record *attempt)
{
    msec_t end = clock_now() + ROW_PATIENCE;
    uint32_t state;
    while ((state = read_row(id, attempt)) == JOB_RUNNING && clock_now() < end)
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
