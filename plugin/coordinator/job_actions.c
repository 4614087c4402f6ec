/* Runs as the job's user. */
#include "coordinator/job_actions.h"

#include <errno.h>
#include <string.h>

#include "cluster/job_check.h"
#include "coordinator/last_word.h"
#include "coordinator/superseded.h"
#include "coordinator/time_limit.h"
#include "util/text.h"

#define WRITE_PATIENCE (2 * SECOND)
#define RECORD_LIFE (2 * SECOND)

static void take_record(struct pending *pending, int result, const struct job_record *record)
{
    pending->event.final = result < 0 && errno == EPERM;
    bool is_forgotten = result < 0 && errno == ESRCH;
    if (is_forgotten)
        pending->event.job =
            (struct job_view){ .state = JOB_IS_CANCELLED, .end = NEVER, .length = NEVER };
    else if (result < 0)
        pending_conclude(pending, result);
    else
        pending->event.job = coordinator_view(record);
    if (is_forgotten)
        superseded_by_absence();
    if (result == 0 && !superseded_by_record(record))
        time_limit_notice(record);
}

/* Only the Slurm worker touches these. */
static struct job_record requeued; /* the job as our requeue left it */
static msec_t requeued_at;
static msec_t loaded_at;

void job_action_load(struct pending *pending)
{
    struct job_record record;
    take_record(pending, cluster_load_job(coordinator.plan.job, &record, &pending->fault), &record);
    loaded_at = pending->event.error ? 0 : clock_now();
}

/* Below a script we do not outlive the requeue, so there all our last words are written first. */
static bool is_writing(void)
{
    bool is_concluding = worker_pending(WORKER_STATUS) || worker_pending(WORKER_SYSLOG);
    return worker_pending(WORKER_FILES) || worker_pending(WORKER_LOG) ||
           (coordinator.plan.below_script && is_concluding);
}

static bool await_writes(void)
{
    msec_t end = clock_now() + WRITE_PATIENCE;
    while (is_writing() && clock_now() < end)
        clock_sleep(2);
    return !is_writing();
}

void job_action_requeue(struct pending *pending)
{
    uint32_t job = coordinator.plan.job;
    /* A requeue names no attempt, and would strike a later one just as well. */
    if (!loaded_at || clock_now() > loaded_at + RECORD_LIFE)
        job_action_load(pending);
    if (pending->event.error || superseded_is_known())
        return;
    time_limit_ask(pending->action.requeue.next);
    if (!await_writes())
        last_word_leave(&pending->conclusion);
    int result = cluster_requeue(job, coordinator.restarts, &requeued, &pending->fault);
    requeued_at = result < 0 ? 0 : clock_now();
    take_record(pending, result, &requeued);
    /* While a requeued job completes, Slurm counts only the nodes that it still holds. */
    requeued.node_count = coordinator.plan.nodes;
    if (result == 0 && requeued.view.state == JOB_IS_REQUEUED && *pending->action.requeue.exclude)
        cluster_exclude(job, &requeued, pending->action.requeue.exclude, actions_say);
}

void job_action_hasten(struct pending *pending)
{
    struct fault *fault = &pending->fault;
    uint32_t job = coordinator.plan.job;
    bool recent = requeued_at && clock_now() < requeued_at + SECOND / 10;
    if ((recent || cluster_load_job(job, &requeued, fault) == 0) &&
        cluster_hasten(job, &requeued, coordinator.plan.fast_requeue, fault) == 0)
        return;
    fault_set(fault, errno,
              "cannot bring the next attempt forward (%s); it waits Slurm's usual time",
              fault->text);
    actions_say(fault->text);
}

void job_action_check_nodes(struct pending *pending)
{
    char nodes[PATH_MAX];
    char *dead = pending->texts + pending->used;
    text_copy(nodes, sizeof nodes, pending->action.nodes.suspects);
    for (char *rest = nodes, *node; (node = strtok_r(rest, ",", &rest));) {
        int died = cluster_node_has_died(node, coordinator.began);
        if (died > 0)
            text_append(dead, PATH_MAX, "%s,", node);
        else if (died < 0)
            pending->event.error = "Slurm does not show the node";
    }
    if (pending->action.nodes.of_all)
        cluster_list_died(coordinator.plan.job, coordinator.began, dead, PATH_MAX);
    pending->event.failed_nodes = dead;
}

void job_action_check_gpus(struct pending *pending)
{
    char *failed = pending->texts + pending->used;
    const struct plan *plan = &coordinator.plan;
    struct job_check check = { .job = plan->job,
                               .gpus = plan->gpus,
                               .skip = pending->action.gpus.skip,
                               .patience = pending->action.gpus.patience,
                               .tell = actions_tell };
    job_check_run(&check, failed, PATH_MAX);
    pending->event.failed_nodes = failed;
}
