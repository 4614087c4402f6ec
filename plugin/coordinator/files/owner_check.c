/* Asks whoever can tell whether a folder's earlier owner lives. Runs as the job's user. */
#include "coordinator/files/owner_check.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "coordinator/files/folders.h"
#include "launch/launch.h"
#include "launch/standalone.h"
#include "slurmtools/queue.h"
#include "store/base/names.h"
#include "store/last_events.h"
#include "store/status.h"
#include "util/duration.h"
#include "util/text.h"

#define SLURM_PATIENCE (10 * MINUTE)
#define OWNER_GRACE (3 * SECOND) /* a script that resubmits itself is just ending */
#define OWNER_GAP SECOND
#define REFRESHES_MISSED 3

enum answer {
    ANSWER_FAILED = -1,
    ANSWER_ENDED,
    ANSWER_ALIVE,
    ANSWER_HIDDEN, /* Slurm may have the job, and does not show it to this user */
    ANSWER_NONE    /* there is nobody to ask */
};

/* Whether the owner's id means the owner on that cluster. A federation's job is named after its
 * origin, wherever it runs. */
static bool is_known_on(const struct store_job *owner, const char *cluster)
{
    return !strcmp(owner->cluster, cluster) ||
           (cluster_is_federated(owner->id) && !standalone_is_cluster(owner->cluster));
}

static enum answer explain_absence(uint32_t id, struct fault *fault)
{
    int hidden = cluster_hides_job(id, fault);
    return hidden < 0 ? ANSWER_FAILED : hidden ? ANSWER_HIDDEN : ANSWER_ENDED;
}

static enum answer ask_slurm(const struct folders *folders, uint32_t id, struct fault *fault)
{
    static struct job_record job;
    for (msec_t began = clock_now();; clock_sleep(OWNER_GAP)) {
        msec_t waited = clock_now() - began;
        if (cluster_load_job(id, &job, fault) < 0) {
            enum answer answer = errno == ESRCH ? explain_absence(id, fault) : ANSWER_FAILED;
            if (answer != ANSWER_FAILED || errno != EAGAIN || waited > SLURM_PATIENCE)
                return answer;
        } else if (job.waits_or_runs) {
            if (waited >= OWNER_GRACE)
                return ANSWER_ALIVE;
        } else if (!job.completing || waited > 2 * folders->cluster->kill_wait) {
            return ANSWER_ENDED;
        }
    }
}

static enum answer find_in_queue(const struct queue *queue, const struct store_job *owner)
{
    const struct queue_job *job = queue_find(queue, owner->id);
    if (job && job->phase != QUEUE_ENDED && is_known_on(owner, job->cluster))
        return ANSWER_ALIVE;
    if (strcmp(queue_cluster(queue), owner->cluster) != 0)
        return ANSWER_NONE;
    if (job)
        return ANSWER_ENDED;
    return queue_may_hide(owner->user) ? ANSWER_HIDDEN : ANSWER_NONE;
}

/* From outside a job, as on a login node. Through squeue, since libslurm ends a program that has no
 * slurm.conf. A controller that is down may have the job in its queue. */
static enum answer ask_squeue(const struct store_job *owner, struct fault *fault)
{
    char jobs[32];
    struct queue queue;
    text_format(jobs, sizeof jobs, "--jobs=%" PRIu32, owner->id);
    if (queue_ask(jobs, &queue, fault) == 0) {
        enum answer answer = find_in_queue(&queue, owner);
        queue_free(&queue);
        return answer;
    }
    bool controller_is_down = errno == ETIMEDOUT || strstr(fault->text, "slurm controller") ||
                              strstr(fault->text, "timed out");
    if (!controller_is_down)
        return ANSWER_NONE;
    return fault_set(fault, EAGAIN,
                     "%s. Try again later or, if you know that the job is over, with no squeue in "
                     "PATH",
                     fault->text);
}

static enum answer ask(const struct folders *folders, const struct store_job *owner,
                       struct fault *fault)
{
    char here[sizeof owner->cluster];
    standalone_cluster(here, sizeof here, launch_value(LAUNCH_HOST));
    if (standalone_is_cluster(owner->cluster))
        return standalone_is_running(owner->id) ? ANSWER_ALIVE
               : !strcmp(owner->cluster, here)  ? ANSWER_ENDED
                                                : ANSWER_NONE;
    if (cluster_is_local())
        return ask_squeue(owner, fault);
    if (!is_known_on(owner, folders->cluster->name))
        return ANSWER_NONE;
    enum answer answer = ask_slurm(folders, owner->id, fault);
    /* Another cluster's job that is not found may be another federation's. */
    bool elsewhere = strcmp(owner->cluster, folders->cluster->name) != 0;
    return answer == ANSWER_ENDED && elsewhere ? ANSWER_NONE : answer;
}

static bool read_status(const struct folders *folders, const struct store_job *owner,
                        struct run_status *status)
{
    struct fault ignored;
    return status_read(folders->plan->dir, status, &ignored) > 0 &&
           status->where.job == owner->id && is_known_on(owner, status->where.cluster);
}

static void tell_where(const struct folders *folders, const struct store_job *owner)
{
    struct run_status status;
    if (!standalone_is_cluster(owner->cluster) || !read_status(folders, owner, &status))
        return;
    folders->tell("job %" PRIu32 " is an autoresume run outside Slurm, process %" PRId64 " on %s",
                  owner->id, status.where.pid, status.where.host);
}

static enum answer judge_by_status(const struct folders *folders, const struct store_job *owner)
{
    struct run_status status;
    bool known = read_status(folders, owner, &status);
    bool ended = known && !strcmp(status.progress.state, "ended");
    if (ended && standalone_is_cluster(owner->cluster))
        return ANSWER_ENDED;
    msec_t left =
        known && !ended ? status.time + REFRESHES_MISSED * status.refresh - clock_wall() : 0;
    if (left > 0)
        folders->tell(
            "the folder was last used on %s, which we cannot ask, and its status is still "
            "fresh. If that job has died, the folder is free in %s",
            owner->cluster, duration_show(left).text);
    else if (cluster_is_local() || standalone_is_cluster(owner->cluster))
        folders->tell("the folder was last used by job %" PRIu32 " on %s, which shows no sign of "
                      "life; taking it over",
                      owner->id, owner->cluster);
    else
        folders->tell("the folder was last used on another cluster, which we cannot ask; taking it "
                      "over. A job that still runs there will be refused its next save");
    return left > 0 ? ANSWER_ALIVE : ANSWER_ENDED;
}

/* Silence is no evidence: a job that Slurm requeued may wait for days, and writes nothing. */
static enum answer judge_by_events(const struct folders *folders, const struct store_job *owner,
                                   struct fault *fault)
{
    struct last_events last;
    last_events_read(folders->plan->dir, owner->id, &last);
    if (last.ended && is_known_on(owner, last.cluster))
        return ANSWER_ENDED;
    return fault_set(fault, EBUSY,
                     "Slurm hides other users' jobs, and this one has recorded no end. Ask its "
                     "user; if it is over, delete " NAME_OWN "/owner in that folder");
}

int owner_check_is_alive(void *context, const struct store_job *owner, struct fault *fault)
{
    const struct folders *folders = context;
    enum answer answer = ask(folders, owner, fault);
    if (answer == ANSWER_HIDDEN)
        answer = judge_by_events(folders, owner, fault);
    if (answer == ANSWER_NONE)
        answer = judge_by_status(folders, owner);
    if (answer == ANSWER_ALIVE)
        tell_where(folders, owner);
    return answer;
}
