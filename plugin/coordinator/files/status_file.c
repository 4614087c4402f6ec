/* The status file, the mailbox and the index of jobs. Runs as the job's user. */
#include "coordinator/files/status_file.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "launch/launch.h"
#include "store/registry.h"
#include "store/request.h"
#include "util/text.h"

void status_file_open(struct folders *folders, const struct job_record *job)
{
    const struct plan *plan = folders->plan;
    struct whereabouts where = { .job = plan->job,
                                 .attempt = plan->attempt,
                                 .array_job = job->in_array ? (int64_t)job->array_id : -1,
                                 .array_task = job->in_array ? (int64_t)job->task_id : -1,
                                 .node_count = job->node_count,
                                 .gpus = job->gpus,
                                 .pid = getppid(),
                                 .queued = job->submitted * SECOND,
                                 .began = job->started ? job->started * SECOND : clock_wall() };
    text_copy(where.cluster, sizeof where.cluster, folders->job.cluster);
    text_copy(where.name, sizeof where.name, job->name);
    text_copy(where.nodes, sizeof where.nodes, job->nodes);
    text_copy(where.lead, sizeof where.lead, cluster_lead());
    /* A script can give each task's srun or autoresume run another --ckpt-dir. */
    if (!strcmp(cluster_lead(), ROLE_BATCH) && !*launch_value(LAUNCH_BY_COMMAND))
        text_copy(where.array_dir, sizeof where.array_dir, folders->common);
    text_copy(where.host, sizeof where.host, launch_value(LAUNCH_HOST));
    folders->where = where;
}

/* A job that cannot, as where homes are read-only on the nodes, is still found through Slurm. */
static void join_index(const struct folders *folders)
{
    char room[4096];
    struct passwd entry;
    struct passwd *user = NULL;
    struct fault ignored;
    const char *home = launch_value(LAUNCH_HOME);
    if (*home != '/' && getpwuid_r(getuid(), &entry, room, sizeof room, &user) == 0 && user)
        home = user->pw_dir;
    registry_add(home, folders->where.cluster, folders->where.job, folders->plan->dir, &ignored);
}

struct run_status status_file_describe(const struct folders *folders,
                                       const struct progress *progress, msec_t now)
{
    struct run_status status = { .time = clock_wall(),
                                 .refresh = STATUS_REFRESH,
                                 .where = folders->where,
                                 .progress = *progress };
    msec_t *times[] = { &status.progress.advanced, &status.progress.checkpoint_time,
                        &status.progress.next_request, &status.progress.limit };
    msec_t drift = status.time - now;
    for (size_t i = 0; i < COUNT_OF(times) && llabs(drift) > SECOND; i++)
        *times[i] += *times[i] ? drift : 0;
    if (!progress->patience)
        status.output = log_grown_at(status.time);
    return status;
}

int status_file_write(const struct folders *folders, const struct run_status *status,
                      struct request found[REQUESTS_MAX])
{
    static bool joined;
    const char *dir = folders->plan->dir;
    struct fault ignored; /* a folder that cannot be written is told of where it matters */
    status_write(dir, status, &ignored);
    if (!joined)
        join_index(folders);
    joined = true;
    return requests_collect(dir, status->where.job, status->where.attempt, found, REQUESTS_MAX);
}
