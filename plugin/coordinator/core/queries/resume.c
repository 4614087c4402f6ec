#include "coordinator/core/queries/resume.h"

#include "coordinator/core/queries/holes.h"

#define STOP_FILE "there is a STOP file"
#define STOP_GIVEN "autoresume stop was given"

bool resume_is_listed(const struct attempt *a, enum reason cause)
{
    const struct settings *settings = &a->plan->settings;
    /* A request from outside, and a dead node, are interruptions that no list leaves out. */
    unsigned listed = settings->on | 1U << REASON_SIGNAL | 1U << REASON_REQUEUE;
    return settings->resume && listed & 1U << cause;
}

/* Holes count as the part of the limit that they are, so a job that takes them may run for no less
 * time than one that does not. */
static int64_t allowance(const struct attempt *a)
{
    const struct memory *run = &a->root->memory;
    int64_t spared = run->spared + (run->judged ? 0 : holes_spared(a));
    return a->plan->settings.max + (spared + SPARED_PER_ATTEMPT - 1) / SPARED_PER_ATTEMPT;
}

static msec_t time_used(const struct attempt *a)
{
    return a->root->memory.job_time + awake_since(&a->out, a->folders.timed_at);
}

static const char *used_up(const struct attempt *a, int64_t resumes)
{
    const struct site_limits *site = &a->plan->site_limits;
    if (resumes > allowance(a))
        return site->max_is_capped ? "the site's limit on resumes is used up"
                                   : "--auto-resume-max is used up";
    return site->total_time > 0 && time_used(a) >= site->total_time
               ? "the site's limit on a job's total time is used up"
               : NULL;
}

const char *resume_obstacle(const struct attempt *a, enum reason cause)
{
    const struct plan *plan = a->plan;
    if (a->verdict.hopeless)
        return a->verdict.hopeless;
    if (a->verdict.stop_file)
        return STOP_FILE;
    if (a->root->memory.stop_given)
        return STOP_GIVEN;
    if (!plan->settings.resume)
        return a->unasked;
    if (*plan->site_limits.no_resume)
        return plan->site_limits.no_resume;
    if (plan->resume_by == RESUME_NEVER)
        return plan->why_never;
    if (!resume_is_listed(a, cause))
        return cause == REASON_TIMEOUT ? "--auto-resume-on does not list timeout"
                                       : "--auto-resume-on does not list preempt";
    return used_up(a, (int64_t)plan->attempt + 1);
}

int64_t resume_count_left(const struct attempt *a)
{
    if (resume_obstacle(a, REASON_TIMEOUT))
        return 0;
    return takes_holes(a) ? -1 : allowance(a) - (int64_t)a->plan->attempt;
}

msec_t resume_time_left(const struct attempt *a)
{
    msec_t total = a->plan->site_limits.total_time;
    return total > 0 ? larger(total - time_used(a), 1) : 0;
}

bool stop_still_holds(const struct attempt *a)
{
    return a->root->memory.stop_given && !a->root->memory.stop_done;
}

const char *resume_obstacle_at_start(const struct attempt *a)
{
    const char *spent = used_up(a, a->plan->attempt);
    if (a->verdict.stop_file)
        return STOP_FILE;
    if (stop_still_holds(a))
        return STOP_GIVEN;
    if (folder_has_lost_all(a->root))
        return GONE;
    return spent ? spent : a->verdict.stalls >= STALLS_MAX ? STALLED : NULL;
}

bool had_its_chance(const struct attempt *a)
{
    enum reason cause = a->stop.cause.reason;
    msec_t end = a->deadline.limit.end;
    bool progress_may_be_unseen = a->plan->taking_over && !a->plan->after_oom;
    if (progress_may_be_unseen || requests_own_stop(a))
        return false;
    if (cause == REASON_SIGNAL)
        return end != NEVER && end - a->out.now < a->job.view.length / 2;
    return cause != REASON_PREEMPT && cause != REASON_REQUEUE && !has_faulty_nodes(a);
}

const char *command_to_go_on(const struct attempt *a)
{
    const struct folder *root = a->root;
    bool from_is_owed =
        folder_is_open(root) ? root->offer.is_start && !root->visit.saved : a->plan->attempt == 0;
    return from_is_owed ? a->plan->go_on_unsaved : a->plan->go_on;
}
