/* Whether an interrupted attempt gets another. */
#include <inttypes.h>
#include <sys/wait.h>

#include "coordinator/core/parts.h"
#include "launch/launch.h"
#include "util/text.h"

struct status_text status_show(int status)
{
    struct status_text out;
    if (WIFSIGNALED(status))
        text_format(out.text, sizeof out.text, "was killed by signal %d", WTERMSIG(status));
    else
        text_format(out.text, sizeof out.text, "ended with exit code %d", WEXITSTATUS(status));
    return out;
}

bool verdict_allows(const struct attempt *a, enum reason cause)
{
    const struct settings *settings = &a->plan->settings;
    /* A request from outside, and a dead node, are interruptions that no list leaves out. */
    bool listed = cause == REASON_SIGNAL || cause == REASON_REQUEUE || settings->on & (1U << cause);
    return settings->resume && listed;
}

const char *verdict_used_up(const struct attempt *a, int64_t resumes)
{
    const struct allowance *allowance = &a->plan->allowance;
    msec_t time = a->folders[0]->memory.job_time + timing_since(a, a->timed_at);
    if (resumes > a->plan->settings.max)
        return allowance->max_is_capped ? "the site's limit on resumes is used up"
                                        : "--auto-resume-max is used up";
    return allowance->total_time > 0 && time >= allowance->total_time
               ? "the site's limit on a job's total time is used up"
               : NULL;
}

const char *verdict_obstacle(const struct attempt *a, enum reason cause)
{
    const struct plan *plan = a->plan;
    if (a->hopeless)
        return a->hopeless;
    if (a->stop_file)
        return "there is a STOP file";
    if (a->folders[0]->memory.stop_given)
        return "autoresume stop was given";
    if (!plan->settings.resume)
        return a->unasked;
    if (*plan->allowance.no_resume)
        return plan->allowance.no_resume;
    if (plan->again == AGAIN_NEVER)
        return plan->why_never;
    if (!verdict_allows(a, cause))
        return cause == REASON_TIMEOUT ? "--auto-resume-on does not list timeout"
                                       : "--auto-resume-on does not list preempt";
    return verdict_used_up(a, (int64_t)plan->attempt + 1);
}

/* An attempt that others cut short has not shown that the run is stuck. */
static bool was_full(const struct attempt *a)
{
    if (a->plan->taking_over && !a->plan->after_oom) /* its progress may have gone unseen */
        return false;
    if (commands_own_stop(a))
        return false;
    if (a->cause == REASON_SIGNAL)
        return a->deadline.end != NEVER && a->deadline.end - a->now < a->job.view.length / 2;
    return a->cause != REASON_PREEMPT && a->cause != REASON_REQUEUE && !*a->exclude;
}

static void count_stall(struct attempt *a)
{
    struct folder *root = a->folders[0];
    if (root->memory.judged) /* by a coordinator before us */
        return;
    if (a->trusted)
        a->stalls = 0;
    else if (!a->progressed && was_full(a))
        a->stalls++;
    EACH_FOLDER (a, f) {
        bool crashed = a->cause == REASON_FAILURE || a->cause == REASON_HANG;
        if (crashed && !a->hopeless && !*a->exclude && f->open && folder_is_active(a, f) &&
            blame_folder(a, f))
            a->stalls = 0; /* the older checkpoint gets its chance */
    }
    if (a->hopeless) /* for the next start, should Slurm requeue the job anyway */
        a->stalls = STALLS_MAX;
    root->memory.judged = true;
    folder_remember(a, root);
}

/* The script was past these when the stop came. */
static void note_runs_that_ended(struct attempt *a)
{
    bool struck = a->script_ended || a->hit || *a->exclude || a->cause >= REASON_FAILURE;
    EACH_FOLDER (a, f) {
        if (!struck && f->left_at < a->cause_since)
            claims_note_end(a, f);
    }
}

const char *verdict_go_on(const struct attempt *a)
{
    const struct folder *root = a->folders[0];
    bool from_is_owed = root->open ? root->offered_start && !root->saved : a->plan->attempt == 0;
    return from_is_owed ? a->plan->go_on_unsaved : a->plan->go_on;
}

/* On a line of its own, to be copied. */
void verdict_tell_how_to_go_on(struct attempt *a)
{
    tell(a, "to go on: %s", verdict_go_on(a));
}

static void give_up(struct attempt *a, const char *why)
{
    const struct plan *plan = a->plan;
    a->verdict = VERDICT_GIVE_UP;
    tell(a, "not resuming, since %s. The run is unfinished", why);
    verdict_tell_how_to_go_on(a);
    /* From 24.05, Slurm itself requeues a job that ends in its grace. */
    if (a->stop_file && a->job.view.in_grace && plan->again == AGAIN_REQUEUE)
        tell(a, "the STOP file stays, since Slurm may start a preempted job again; remove it "
                "before you go on");
    else if (a->stop_file)
        emit(a, (struct action){ .type = ACTION_OBEY_STOP });
    report_end(a, why);
}

static void resume(struct attempt *a)
{
    const struct plan *plan = a->plan;
    a->verdict = VERDICT_RESUME;
    if (a->stalls > 0 && was_full(a))
        tell(a, "this attempt made no progress; one more like it will end the job");
    if (a->requeue.state == REQUEUE_DONE)
        tell(a, "the job is back in the queue already");
    else
        tell(a, "%s (resume %" PRIu32 " of %" PRId64 ")%s%s",
             plan->local                  ? "starting the command again"
             : plan->again == AGAIN_RERUN ? "asking for a new allocation"
                                          : "requeueing",
             plan->attempt + 1, plan->settings.max, *a->exclude ? ", with the fault laid on " : "",
             a->exclude);
    record(a, a->folders[0], "requeue", -1, reason_name(a->cause));
}

void verdict_reconsider(struct attempt *a)
{
    if (a->verdict != VERDICT_GIVE_UP || !a->stalled_out)
        return;
    tell(a, "there is progress after all");
    a->verdict = VERDICT_NONE;
    verdict_decide(a);
    if (a->verdict == VERDICT_RESUME)
        ending_requeue_now(a);
}

void verdict_decide(struct attempt *a)
{
    if (a->verdict != VERDICT_NONE)
        return;
    a->moved = true;
    if (a->cause == REASON_TIMEOUT || a->drained)
        timing_note_orderly_stop(a);
    note_runs_that_ended(a);
    count_stall(a);
    const char *obstacle = verdict_obstacle(a, a->cause);
    a->stalled_out = !obstacle && a->stalls >= STALLS_MAX;
    if (a->stalled_out)
        obstacle = a->cause == REASON_TIMEOUT
                       ? "two attempts in a row made no progress (the program must load its "
                         "checkpoint, train, and save within one time limit)"
                       : "two attempts in a row made no progress";
    /* Slurm's own requeue cannot be undone; the next start looks at the obstacles again. */
    if (obstacle && a->requeue.state != REQUEUE_DONE)
        give_up(a, obstacle);
    else
        resume(a);
}
