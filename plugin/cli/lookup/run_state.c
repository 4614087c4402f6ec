/* Judges how one run stands. Never runs as root for another user's folder. */
#include "cli/lookup/run_state.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "launch/standalone.h"
#include "process/caller.h"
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
    if (status_read(parent, &above, &ignored) > 0 && above.where.job == run->last.job &&
        !strcmp(above.where.cluster, run->last.cluster)) {
        text_copy(run->where.dir, sizeof run->where.dir, parent);
        run->status = above;
        run->has_status = true;
    }
}

static void adopt_last_job(struct run *run)
{
    struct located *where = &run->where;
    last_events_read(where->dir, -1, &run->last);
    if (!run->has_status && run->last.job >= 0)
        leave_stage(run);
    bool by_status = run->has_status && run->status.time >= run->last.time;
    where->job = by_status ? run->status.where.job : run->last.job;
    text_copy(where->cluster, sizeof where->cluster,
              by_status ? run->status.where.cluster : run->last.cluster);
}

static void read_stage(struct run *run)
{
    char dir[PATH_MAX];
    struct last_events stage;
    const char *name = run->status.progress.stage;
    if (!*name || strchr(name, '/') || files_join(dir, run->where.dir, name) < 0)
        return;
    last_events_read(dir, run->where.job, &stage);
    run->last.checkpoint_step = stage.checkpoint_step;
    run->last.checkpoint_time = stage.checkpoint_time;
}

int run_read(struct run *run, struct fault *fault)
{
    char own[PATH_MAX];
    struct located *where = &run->where;
    const struct whereabouts *writer = &run->status.where;
    run->last = (struct last_events){ .job = -1, .attempt = -1, .checkpoint_step = -1 };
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
    bool same_cluster = !*where->cluster || !strcmp(writer->cluster, where->cluster);
    run->has_status &= same_cluster && writer->job == where->job && writer->attempt >= 0;
    last_events_read(where->dir, where->job, &run->last);
    if (run->has_status)
        read_stage(run);
    return 0;
}

bool run_status_is_fresh(const struct run_status *status)
{
    return clock_wall() - status->time <= MISSED_WRITES * status->refresh + CACHE_SLACK;
}

bool run_is_local(const struct run *run)
{
    return standalone_is_cluster(run->where.cluster);
}

static bool has_status_of(const struct run *run, int64_t attempt)
{
    return run->has_status && run->status.where.attempt >= attempt;
}

static bool is_over(const struct run *run)
{
    if (has_status_of(run, run->attempt))
        return !strcmp(run->status.progress.state, "ended");
    return run->last.attempt >= run->attempt && (run->last.ended || run->last.requeued);
}

/* Release 0.1 has only its events. */
static bool has_outcome(const struct run *run)
{
    return has_status_of(run, run->last.attempt) && *run->status.progress.outcome;
}

bool run_was_requeued(const struct run *run)
{
    return has_outcome(run) ? !strcmp(run->status.progress.outcome, "requeued")
                            : run->last.requeued;
}

const char *run_ending(const struct run *run)
{
    return has_outcome(run) ? run->status.progress.ending : run->last.ending;
}

static enum run_state judge_status(const struct run *run)
{
    if (!run_status_is_fresh(&run->status))
        return RUN_SILENT;
    return status_is_stuck(&run->status) ? RUN_STUCK : RUN_LIVE;
}

bool run_lingers(const struct run *run)
{
    bool reported_end = has_status_of(run, run->attempt) && is_over(run);
    return run->job && reported_end && clock_wall() - run->status.time > LEAVES_WITHIN;
}

/* The job is known to run. */
static enum run_state judge_running(const struct run *run)
{
    const struct last_events *last = &run->last;
    msec_t now = clock_wall();
    if (is_over(run)) {
        /* Only a batch script's end is the job's. An allocation outlives its srun. */
        bool leads = run->has_status ? strcmp(run->status.where.lead, "srun") != 0
                                     : !run->job || run->job->batch;
        if (leads && run_lingers(run))
            return RUN_SILENT;
        return leads || run_was_requeued(run) ? RUN_LEAVING : RUN_ENDED;
    }
    if (has_status_of(run, run->attempt))
        return judge_status(run);
    if (last->attempt >= run->attempt)
        return now - last->began < FIRST_STATUS_WITHIN ? RUN_OPENING : RUN_OLDER;
    return run->job && now - run->job->started > FIRST_EVENT_WITHIN ? RUN_SILENT : RUN_OPENING;
}

static enum run_state judge_by_slurm(const struct run *run)
{
    switch (run->job->phase) {
    case QUEUE_WAITING:
        return RUN_QUEUED;
    case QUEUE_SUSPENDED:
        return RUN_SUSPENDED;
    case QUEUE_COMPLETING:
        return RUN_LEAVING;
    case QUEUE_RUNNING:
        return judge_running(run);
    default:
        return RUN_ENDED;
    }
}

static enum run_state judge_by_folder(const struct run *run)
{
    if (is_over(run))
        return run_was_requeued(run) ? RUN_QUEUED : RUN_ENDED;
    if (has_status_of(run, run->attempt) && run_status_is_fresh(&run->status))
        return judge_status(run);
    return RUN_LOST;
}

/* Under PrivateData, a colleague's job is missing from the queue whether it lives or not. */
static bool may_be_hidden(const struct run *run)
{
    char path[PATH_MAX];
    struct stat file;
    if (!run->has_status || files_join(path, run->where.dir, NAME_OWN "/status.json") < 0)
        return false;
    return stat(path, &file) == 0 && queue_may_hide(file.st_uid);
}

static bool is_ours_to_ask(const struct run *run, const struct queue *queue)
{
    if (!queue || run_is_local(run))
        return false;
    const char *cluster = queue_cluster(queue);
    return !*run->where.cluster || !*cluster || !strcmp(cluster, run->where.cluster);
}

/* Ids are used again, and an old folder may name one that is now another job's. */
static const struct queue_job *find_job(const struct run *run, const struct queue *queue)
{
    const struct queue_job *job = queue_find(queue, run->where.job);
    msec_t written =
        run->has_status && run->status.time > run->last.time ? run->status.time : run->last.time;
    if (!job || run->is_copy || locate_is_off_limits(job))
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

void run_judge(struct run *run, const struct queue *queue)
{
    bool asked = is_ours_to_ask(run, queue);
    run->job = asked ? find_job(run, queue) : NULL;
    run->attempt = run->last.attempt;
    if (has_status_of(run, run->attempt))
        run->attempt = run->status.where.attempt;
    if (run->job && run->job->restarts > run->attempt)
        run->attempt = run->job->restarts;
    name_run(run);
    if (run->job)
        run->state = judge_by_slurm(run);
    else if (standalone_is_here(run->where.cluster))
        run->state =
            standalone_is_running((uint32_t)run->where.job) ? judge_running(run) : RUN_ENDED;
    else
        run->state = asked && !may_be_hidden(run) ? RUN_ENDED : judge_by_folder(run);
    if (run->state == RUN_QUEUED && !run->job)
        run->attempt++;
}

bool run_is_at_work(const struct run *run)
{
    return run->state <= RUN_SUSPENDED;
}

bool run_is_current(const struct run *run)
{
    return run_is_at_work(run) && has_status_of(run, run->attempt);
}

bool run_needs_attention(const struct run *run)
{
    return run->state <= RUN_SILENT || run->state == RUN_LOST;
}

bool run_is_unseen(const struct run *run)
{
    const struct progress *progress = &run->status.progress;
    bool has_measure = progress->patience || run->status.output;
    return run->state == RUN_LIVE && !has_measure && !strcmp(progress->way, "signal");
}

/* Slurm forgets a job after minutes, so the folder's word comes first where it has one. */
static const char *ending_word(const struct run *run)
{
    const struct last_events *last = &run->last;
    const char *state = run->job ? run->job->state : "";
    if (!strcmp(state, "CANCELLED") || !strcmp(last->ending, "cancelled"))
        return "cancelled";
    if (has_outcome(run) && has_status_of(run, run->attempt) && !run_was_requeued(run))
        return run->status.progress.outcome;
    if (!last->ended || last->attempt < run->attempt)
        return !strcmp(state, "COMPLETED") ? "finished" : "ended";
    if (!strcmp(last->ending, "ended with exit code 0"))
        return "finished";
    bool failed = text_starts_with(last->ending, "ended with exit code") ||
                  text_starts_with(last->ending, "was killed by");
    return failed ? "failed" : "stopped";
}

const char *run_go_on(const struct run *run)
{
    return run->has_status && run->state == RUN_ENDED ? run->status.progress.go_on : "";
}

/* The status is written a moment after the event of a save. */
static const char *live_word(const struct run *run)
{
    const char *state = run->status.progress.state;
    if (!strcmp(state, "starting") && run->last.checkpoint_time >= run->status.time)
        return "training";
    return *state ? state : "running";
}

const char *run_state_word(const struct run *run)
{
    static const char *const words[] = {
        [RUN_STUCK] = "stuck",      [RUN_SILENT] = "silent",       [RUN_OLDER] = "running",
        [RUN_OPENING] = "starting", [RUN_SUSPENDED] = "suspended", [RUN_LEAVING] = "stopping",
        [RUN_QUEUED] = "queued",    [RUN_LOST] = "lost",
    };
    if (run->state == RUN_LIVE)
        return live_word(run);
    bool held =
        run->job && (strcasestr(run->job->reason, "held") || strstr(run->job->state, "HOLD"));
    if (run->state == RUN_QUEUED && held)
        return "held";
    return run->state == RUN_ENDED ? ending_word(run) : words[run->state];
}
