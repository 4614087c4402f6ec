/* The two things that we have scancel do. Never runs as root for another user's job. */
#include "cli/lookup/scancel.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "launch/standalone.h"
#include "slurmtools/tool.h"
#include "util/text.h"

/* While some of an array's tasks wait, Slurm signals a running one and yet reports a passing
 * failure, which scancel retries for minutes. */
#define TASK_RING_PATIENCE (3 * SECOND)

/* By its number, the last task would stand for its whole array. */
static int scancel(const struct queue_job *job, const char *first, const char *second,
                   msec_t patience, struct fault *fault)
{
    char id[64];
    text_format(id, sizeof id, "%" PRId64, job->task >= 0 ? job->array_id : job->id);
    if (job->task >= 0)
        text_append(id, sizeof id, "_%" PRId64, job->task);
    const char *argv[5] = { "scancel", first, second };
    argv[1 + (first != NULL) + (second != NULL)] = id;
    char *text = tool_run(argv, NULL, patience, fault);
    int result = text ? 0 : -1;
    free(text);
    return result;
}

int scancel_ring(const struct run *run)
{
    struct fault ignored;
    const struct whereabouts *where = &run->status.where;
    if (run_is_local(run)) {
        bool here =
            standalone_is_here(where->cluster) && standalone_is_running((uint32_t)where->job);
        bool has_pid = where->pid > 1 && where->pid <= INT_MAX;
        return here && has_pid ? kill((pid_t)where->pid, SIGCONT) : -1;
    }
    /* SIGCONT would wake a suspended job behind Slurm's back. */
    if (!run->job || run->job->phase != QUEUE_RUNNING)
        return -1;
    /* What goes to the whole job reaches paused shells too, and must not wake them. */
    bool has_agent = !strcmp(where->lead, "batch");
    char quiet[32];
    text_format(quiet, sizeof quiet, "--signal=%d", SIGCHLD);
    return scancel(run->job, has_agent ? "--signal=CONT" : quiet, has_agent ? "--batch" : "--full",
                   run->job->task >= 0 ? TASK_RING_PATIENCE : TOOL_PATIENCE, &ignored);
}

int scancel_waiting(const struct queue_job *job, struct fault *fault)
{
    /* Given a state and one of an array's waiting tasks, scancel takes all of them. And a job that
     * was new a moment ago has nothing to lose. */
    bool whole_array = job->task < 0 && strchr(job->label, '_');
    if (scancel(job, whole_array || !queue_is_new(job) ? "--state=PENDING" : NULL, NULL,
                TOOL_PATIENCE, fault) == 0)
        return 0;
    /* It went with the rest of its array. */
    return strstr(fault->text, "Invalid job id") || strstr(fault->text, "already complet") ? 0 : -1;
}
