/* Judges how one run stands. Never runs as root for another user's folder. */
#include "cli/lookup/run_state.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/caller.h"
#include "launch/standalone.h"
#include "store/base/names.h"
#include "util/files.h"
#include "util/text.h"

/* NFS may show an old file for a minute. */
#define CACHE_SLACK MINUTE
#define MISSED_WRITES 3

/* From an attempt's first event to its first status. */
#define FIRST_STATUS_WITHIN (15 * SECOND)

/* From Slurm's start of a job to its first event. Prologs and booting nodes do not count. */
#define FIRST_EVENT_WITHIN (15 * MINUTE)

/* From an attempt's ending to that of its job. */
#define LEAVES_WITHIN (15 * MINUTE)

/* A stage has events of its own, and the job's status is in the folder above. */
static void leave_stage(struct run *run)
{
    struct fault ignored;
    struct run_status above;
    char parent[PATH_MAX];
    text_copy(parent, sizeof parent, run->where.dir);
    char *slash = strrchr(parent, '/');
    if (!slash || slash == parent)
        return;
    *slash = '\0';
    if (status_read(parent, &above, &ignored) > 0 && above.where.job == run->traces.job &&
        !strcmp(above.where.cluster, run->traces.cluster)) {
        text_copy(run->where.dir, sizeof run->where.dir, parent);
        run->status = above;
        run->has_status = true;
    }
}

static void adopt_last_job(struct run *run)
{
    struct located *where = &run->where;
    traces_read(where->dir, -1, &run->traces);
    if (!run->has_status && run->traces.job >= 0)
        leave_stage(run);
    bool by_status = run->has_status && run->status.time >= run->traces.time;
    where->job = by_status ? run->status.where.job : run->traces.job;
    text_copy(where->cluster, sizeof where->cluster,
              by_status ? run->status.where.cluster : run->traces.cluster);
}

static void read_stage(struct run *run)
{
    char dir[PATH_MAX];
    struct traces stage;
    const char *name = run->status.progress.stage;
    if (!*name || strchr(name, '/') || files_join(dir, run->where.dir, name) < 0)
        return;
    traces_read(dir, run->where.job, &stage);
    run->traces.checkpoint_step = stage.checkpoint_step;
    run->traces.checkpoint_time = stage.checkpoint_time;
}

int standing_read(struct run *run, struct fault *fault)
{
    char own[PATH_MAX];
    struct located *where = &run->where;
    const struct whereabouts *writer = &run->status.where;
    run->traces = (struct traces){ .job = -1, .attempt = -1, .checkpoint_step = -1 };
    run->has_status = false;
    if (!*where->dir)
        return 0;
    if (files_join(own, where->dir, NAME_OWN) == 0 && caller_must_avoid(own))
        return fault_set(fault, EPERM,
                         "%s is another user's run, which root does not read; name it by itself",
                         where->dir);
    int found = status_read(where->dir, &run->status, fault);
    if (found < 0)
        return -1;
    run->has_status = found > 0;
    if (where->job < 0)
        adopt_last_job(run);
    run->has_status = run->has_status && writer->job == where->job && writer->attempt >= 0 &&
                      (!*where->cluster || !strcmp(writer->cluster, where->cluster));
    traces_read(where->dir, where->job, &run->traces);
    if (run->has_status)
        read_stage(run);
    return 0;
}

bool standing_is_fresh(const struct run_status *status)
{
    return clock_wall() - status->time <= MISSED_WRITES * status->refresh + CACHE_SLACK;
}

bool standing_is_local(const struct run *run)
{
    return laptop_is_cluster(run->where.cluster);
}

static bool has_status_of(const struct run *run, int64_t attempt)
{
    return run->has_status && run->status.where.attempt >= attempt;
}

static bool is_over(const struct run *run)
{
    if (has_status_of(run, run->attempt))
        return !strcmp(run->status.progress.state, "ended");
    return run->traces.attempt >= run->attempt && (run->traces.ended || run->traces.requeued);
}

/* Release 0.1 has only its events. */
static bool has_outcome(const struct run *run)
{
    return has_status_of(run, run->traces.attempt) && *run->status.progress.outcome;
}

bool standing_was_requeued(const struct run *run)
{
    return has_outcome(run) ? !strcmp(run->status.progress.outcome, "requeued")
                            : run->traces.requeued;
}

const char *standing_ending(const struct run *run)
{
    return has_outcome(run) ? run->status.progress.ending : run->traces.ending;
}

static enum standing judge_status(const struct run *run)
{
    if (!standing_is_fresh(&run->status))
        return STANDING_SILENT;
    return status_is_stuck(&run->status) ? STANDING_STUCK : STANDING_LIVE;
}

bool standing_lingers(const struct run *run)
{
    return run->job && has_status_of(run, run->attempt) && is_over(run) &&
           clock_wall() - run->status.time > LEAVES_WITHIN;
}

/* The job is known to run. */
static enum standing judge_running(const struct run *run)
{
    const struct traces *traces = &run->traces;
    msec_t now = clock_wall();
    if (is_over(run)) {
        /* Only a batch script's end is the job's. An allocation outlives its srun. */
        bool leads = run->has_status ? strcmp(run->status.where.lead, "srun") != 0
                                     : !run->job || run->job->batch;
        if (leads && standing_lingers(run))
            return STANDING_SILENT;
        return leads || standing_was_requeued(run) ? STANDING_LEAVING : STANDING_ENDED;
    }
    if (has_status_of(run, run->attempt))
        return judge_status(run);
    if (traces->attempt >= run->attempt)
        return now - traces->began < FIRST_STATUS_WITHIN ? STANDING_OPENING : STANDING_OLDER;
    return run->job && now - run->job->started > FIRST_EVENT_WITHIN ? STANDING_SILENT
                                                                    : STANDING_OPENING;
}

static enum standing judge_by_slurm(const struct run *run)
{
    switch (run->job->phase) {
    case QUEUE_WAITING:
        return STANDING_QUEUED;
    case QUEUE_SUSPENDED:
        return STANDING_SUSPENDED;
    case QUEUE_COMPLETING:
        return STANDING_LEAVING;
    case QUEUE_RUNNING:
        return judge_running(run);
    default:
        return STANDING_ENDED;
    }
}

static enum standing judge_by_folder(const struct run *run)
{
    if (is_over(run))
        return standing_was_requeued(run) ? STANDING_QUEUED : STANDING_ENDED;
    if (has_status_of(run, run->attempt) && standing_is_fresh(&run->status))
        return judge_status(run);
    return STANDING_LOST;
}

/* Under PrivateData, a colleague's job is missing from the queue whether it lives or not. */
static bool may_be_hidden(const struct run *run)
{
    char path[PATH_MAX];
    struct stat file;
    return run->has_status && files_join(path, run->where.dir, NAME_OWN "/status.json") == 0 &&
           stat(path, &file) == 0 && queue_may_hide(file.st_uid);
}

static bool is_ours_to_ask(const struct run *run, const struct queue *queue)
{
    if (!queue || standing_is_local(run))
        return false;
    const char *cluster = queue_cluster(queue);
    return !*run->where.cluster || !*cluster || !strcmp(cluster, run->where.cluster);
}

/* Ids are used again, and an old folder may name one that is now another job's. */
static const struct queue_job *find_job(const struct run *run, const struct queue *queue)
{
    const struct queue_job *job = queue_find(queue, run->where.job);
    msec_t written = run->has_status && run->status.time > run->traces.time ? run->status.time
                                                                            : run->traces.time;
    if (!job || run->is_copy || (caller_is_root() && job->uid != 0))
        return NULL;
    return !written || queue_was_there(job, written) ? job : NULL;
}

static void name_run(struct run *run)
{
    struct located *where = &run->where;
    const struct whereabouts *writer = &run->status.where;
    if (*where->label)
        return;
    if (run->job)
        text_copy(where->label, sizeof where->label, run->job->label);
    else if (run->has_status && writer->array_job > 0 && writer->array_task >= 0)
        text_format(where->label, sizeof where->label, "%" PRId64 "_%" PRId64, writer->array_job,
                    writer->array_task);
    else
        text_format(where->label, sizeof where->label, "%" PRId64, where->job);
}

void standing_judge(struct run *run, const struct queue *queue)
{
    bool asked = is_ours_to_ask(run, queue);
    run->job = asked ? find_job(run, queue) : NULL;
    run->attempt = run->traces.attempt;
    if (has_status_of(run, run->attempt))
        run->attempt = run->status.where.attempt;
    if (run->job && run->job->restarts > run->attempt)
        run->attempt = run->job->restarts;
    name_run(run);
    if (run->job)
        run->standing = judge_by_slurm(run);
    else if (laptop_is_here(run->where.cluster))
        run->standing =
            laptop_is_running((uint32_t)run->where.job) ? judge_running(run) : STANDING_ENDED;
    else
        run->standing = asked && !may_be_hidden(run) ? STANDING_ENDED : judge_by_folder(run);
    if (run->standing == STANDING_QUEUED && !run->job)
        run->attempt++;
}

bool standing_is_current(const struct run *run)
{
    return run->standing <= STANDING_SUSPENDED && has_status_of(run, run->attempt);
}

bool standing_needs_attention(const struct run *run)
{
    return run->standing <= STANDING_SILENT || run->standing == STANDING_LOST;
}

bool standing_is_unseen(const struct run *run)
{
    const struct progress *progress = &run->status.progress;
    return run->standing == STANDING_LIVE && !progress->patience && !run->status.output &&
           !strcmp(progress->way, "signal");
}

/* Slurm forgets a job after minutes, so the folder's word comes first where it has one. */
static const char *ending_word(const struct run *run)
{
    const struct traces *traces = &run->traces;
    const char *state = run->job ? run->job->state : "";
    if (!strcmp(state, "CANCELLED") || !strcmp(traces->ending, "cancelled"))
        return "cancelled";
    if (has_outcome(run) && has_status_of(run, run->attempt) && !standing_was_requeued(run))
        return run->status.progress.outcome;
    if (!traces->ended || traces->attempt < run->attempt)
        return !strcmp(state, "COMPLETED") ? "finished" : "ended";
    if (!strcmp(traces->ending, "ended with exit code 0"))
        return "finished";
    return text_starts_with(traces->ending, "ended with exit code") ||
                   text_starts_with(traces->ending, "was killed by")
               ? "failed"
               : "stopped";
}

const char *standing_go_on(const struct run *run)
{
    return run->has_status && run->standing == STANDING_ENDED ? run->status.progress.go_on : "";
}

const char *standing_word(const struct run *run)
{
    static const char *const words[] = {
        [STANDING_STUCK] = "stuck",         [STANDING_SILENT] = "silent",
        [STANDING_OLDER] = "running",       [STANDING_OPENING] = "starting",
        [STANDING_SUSPENDED] = "suspended", [STANDING_LEAVING] = "stopping",
        [STANDING_QUEUED] = "queued",       [STANDING_LOST] = "lost",
    };
    if (run->standing == STANDING_LIVE)
        return *run->status.progress.state ? run->status.progress.state : "running";
    if (run->standing == STANDING_QUEUED && run->job &&
        (strcasestr(run->job->reason, "held") || strstr(run->job->state, "HOLD")))
        return "held";
    return run->standing == STANDING_ENDED ? ending_word(run) : words[run->standing];
}
