/* Hands each question about the cluster to Slurm or, outside a job, to its stand-in. Then libslurm
 * is never initialised, so it looks for no slurm.conf. Runs as the job's user. */
#include "cluster/cluster.h"

#include <errno.h>
#include <string.h>

#include "cluster/backend.h"
#include "cluster/logs.h"
#include "launch/launch.h"

static struct {
    struct cluster cluster;
    msec_t good_until;
} ahead;

const char *cluster_lead(void)
{
    return launch_value(LAUNCH_ROLE);
}

bool cluster_is_local(void)
{
    return !strcmp(cluster_lead(), ROLE_LOCAL);
}

static const struct backend *backend(void)
{
#ifdef HAVE_SLURM
    if (!cluster_is_local())
        return &backend_slurm;
#endif
    return &backend_local;
}

static int no_queue(struct fault *fault)
{
    return fault_set(fault, EPERM, "there is no queue on this machine");
}

void cluster_load_ahead(void)
{
    struct fault ignored;
    if (backend()->load(&ahead.cluster, &ignored) == 0)
        ahead.good_until = clock_now() + MINUTE;
}

int cluster_load(struct cluster *cluster, struct fault *fault)
{
    if (clock_now() < ahead.good_until) {
        *cluster = ahead.cluster;
        return 0;
    }
    return backend()->load(cluster, fault);
}

int cluster_load_job(uint32_t id, struct job_record *record, struct fault *fault)
{
    if (backend()->load_job(id, record, fault) < 0)
        return -1;
    if (record->view.state == JOB_IS_REQUEUED)
        logs_set_aside(id);
    return 0;
}

int cluster_hides_job(uint32_t id, struct fault *fault)
{
    return backend()->hides_job ? backend()->hides_job(id, fault) : 0;
}

int cluster_allow_requeue(uint32_t id, struct fault *fault)
{
    return backend()->allow_requeue ? backend()->allow_requeue(id, fault) : no_queue(fault);
}

int cluster_requeue(uint32_t id, uint32_t restarts, struct job_record *record, struct fault *fault)
{
    if (!backend()->requeue)
        return no_queue(fault);
    /* Beforehand, since a script that has no agent above it takes us along when it is signalled. */
    logs_set_aside(id);
    int result = backend()->requeue(id, restarts, record, fault);
    if (result < 0 ? errno == EPERM : record->view.state != JOB_IS_REQUEUED)
        logs_put_back();
    return result;
}

int cluster_hasten(uint32_t id, const struct job_record *record, msec_t gap, struct fault *fault)
{
    return backend()->hasten ? backend()->hasten(id, record, gap, fault) : no_queue(fault);
}

int cluster_set_comment(uint32_t id, const char *comment, struct fault *fault)
{
    return backend()->set_comment ? backend()->set_comment(id, comment, fault) : no_queue(fault);
}

const char *cluster_recorded_state(uint32_t id, const char *cluster, int64_t started)
{
    return backend()->recorded_state ? backend()->recorded_state(id, cluster, started) : NULL;
}

int cluster_node_has_died(const char *node, msec_t since)
{
    return backend()->node_has_died ? backend()->node_has_died(node, since) : 0;
}

void cluster_list_died(uint32_t id, msec_t since, char *list, size_t size)
{
    struct job_record job;
    struct fault ignored;
    if (backend()->list_died && cluster_load_job(id, &job, &ignored) == 0)
        backend()->list_died(job.nodes, since, list, size);
}

msec_t cluster_grace(const char *partition)
{
    return backend()->partition ? backend()->partition(partition).grace : NEVER;
}

msec_t cluster_default_limit(const char *partition)
{
    return backend()->partition ? backend()->partition(partition).default_limit : 0;
}

void cluster_exclude(uint32_t id, const struct job_record *record, const char *nodes,
                     cluster_note *note)
{
    if (backend()->exclude)
        backend()->exclude(id, record, nodes, note);
}
