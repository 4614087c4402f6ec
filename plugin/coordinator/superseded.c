/* Runs as the job's user. */
#include "coordinator/superseded.h"

#include <errno.h>
#include <stdatomic.h>

#include "coordinator/coordinator.h"

#define STAY_GAP (10 * SECOND)

static atomic_bool superseded;
static atomic_bool must_stay;

static bool is_requeueable(void)
{
    return coordinator.plan.resume_by == RESUME_BY_REQUEUE;
}

bool superseded_is_known(void)
{
    return superseded;
}

/* A requeue counts the next attempt at once, so only a job that has been requeued twice, or has
 * left the queue since, has surely had one. A federation shows a requeued guest as ended. */
bool superseded_by_record(const struct job_record *record)
{
    bool may_be_our_requeue = record->view.state == JOB_IS_REQUEUED ||
                              (record->is_guest && !job_view_runs(&record->view));
    bool waits_for_us = record->completing && !record->has_left_its_host;
    if (!is_requeueable())
        return false;
    must_stay = record->has_left_its_host;
    if (record->restarts > coordinator.restarts + may_be_our_requeue && !waits_for_us)
        superseded = true;
    return superseded;
}

/* Slurm keeps a job's record for as long as it waits for any of its nodes, but for a guest's. */
void superseded_by_absence(void)
{
    if (is_requeueable() && !cluster_is_federated(coordinator.plan.job))
        superseded = true;
}

bool superseded_in_folder(void)
{
    if (is_requeueable() && !superseded && folders_store(&coordinator.folders, 0) &&
        store_has_later_attempt(coordinator.plan.dir, &coordinator.folders.job))
        must_stay = superseded = true;
    return superseded;
}

static void await_new_host(void *unused)
{
    static struct job_record record;
    struct fault fault;
    (void)unused;
    while (must_stay) {
        if (cluster_load_job(coordinator.plan.job, &record, &fault) == 0)
            must_stay = record.has_left_its_host;
        else if (errno != EAGAIN)
            must_stay = false;
        if (must_stay)
            clock_sleep(STAY_GAP);
    }
}

bool superseded_must_stay(void)
{
    bool stays = must_stay;
    if (stays && !worker_pending(WORKER_SLURM))
        worker_submit(WORKER_SLURM, await_new_host, NULL, NULL);
    return stays;
}
