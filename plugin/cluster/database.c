/* What we ask of slurmdbd. Runs as the job's user. */
#include "cluster/backend.h"
#include "cluster/libslurm.h"

static void *list_of(void *item)
{
    void *list = slurm_list_create(NULL);
    slurm_list_append(list, item);
    return list;
}

/* A connection is one transaction, and sees no write after its first read. */
uint32_t database_read_row(uint32_t id, const char *cluster, int64_t started)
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
        .cluster_list = list_of((char *)cluster),
        .step_list = list_of(&job),
        .db_flags = SLURMDB_JOB_FLAG_NOTSET,
        .flags = JOBCOND_FLAG_DUP | JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC,
    };
    uint32_t state = JOB_RUNNING;
    void *rows = slurmdb_jobs_get(database, &wanted);
    void *each = rows ? slurm_list_iterator_create(rows) : NULL;
    for (const slurmdb_job_rec_t *row; each && (row = slurm_list_next(each));) {
        if (row->start == started && row->end != 0)
            state = row->state;
    }
    if (rows)
        slurm_list_destroy(rows); /* and its iterator */
    slurm_list_destroy(wanted.cluster_list);
    slurm_list_destroy(wanted.step_list);
    slurmdb_connection_close(&database);
    return state;
}
