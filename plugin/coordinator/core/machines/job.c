#include "coordinator/core/machines/job.h"

#define RETRY_GAP (5 * SECOND)

struct job_view job_view_after(const struct plan *plan, const struct job_view *before,
                               const struct job_view *record)
{
    return record->given_back && plan->resume_by == RESUME_BY_RERUN ? *before : *record;
}

bool job_is_ending(const struct job *job)
{
    return job->kill_at != NEVER;
}

bool job_is_fresh(const struct job *job, msec_t since)
{
    return job->seen_at >= since || job_is_ending(job);
}

void job_refresh(struct job *job, msec_t since)
{
    bool on_its_way = job->loading && job->asked_at >= since;
    job->stale |= !job_is_fresh(job, since) && !on_its_way;
}

void job_doubt(struct job *job, bool urgently)
{
    job->stale = true;
    if (urgently)
        job->retry_at = 0;
}

void job_load(struct job *job, struct out *out)
{
    job->loading = true;
    job->stale = false;
    job->asked_at = out->now;
    emit(out, (struct action){ .type = ACTION_LOAD_JOB });
}

void job_take_answer(struct job *job)
{
    job->loading = job->complained = false;
    job->seen_at = job->asked_at;
}

void job_take_error(struct job *job, struct out *out, const char *error, bool urgently)
{
    if (!job->complained)
        tell(out, "Slurm does not answer (%s); keeping to the limit as last seen, and asking again",
             error);
    job->loading = false;
    job->complained = job->stale = true;
    job->retry_at = out->now + (urgently ? SECOND : RETRY_GAP) + jitter(out, SECOND);
}

bool job_take_view(struct job *job, const struct job_view *view, msec_t kill_at)
{
    bool later = job->view.end != NEVER && view->end > job->view.end + SECOND;
    bool earlier = view->end < job->view.end - SECOND;
    job->view = *view;
    if (!job_view_runs(view) && !job_is_ending(job))
        job->kill_at = kill_at;
    return later || earlier;
}
