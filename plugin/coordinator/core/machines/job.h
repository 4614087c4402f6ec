/* What Slurm says of the job, and when to ask it again. */
#ifndef CORE_MACHINES_JOB_H
#define CORE_MACHINES_JOB_H

#include "coordinator/core/base/out.h"
#include "coordinator/core/types/event.h"

struct job {
    struct job_view view;
    bool loading;
    bool stale;
    bool complained;
    msec_t asked_at;
    msec_t seen_at; /* when the view was asked for */
    msec_t retry_at;
    msec_t kill_at; /* once Slurm is ending the job; else NEVER */
};

bool job_is_ending(const struct job *job);
/* Whether the view was asked for at `since` or later, or can change no more. */
bool job_is_fresh(const struct job *job, msec_t since);

void job_refresh(struct job *job, msec_t since);
void job_doubt(struct job *job, bool urgently);
void job_load(struct job *job, struct out *out);
void job_take_answer(struct job *job);
void job_take_error(struct job *job, struct out *out, const char *error, bool urgently);
/* A free-standing srun gives its job back before we hear of its own end. That is no news. */
struct job_view job_view_after(const struct plan *plan, const struct job_view *before,
                               const struct job_view *record);
/* Returns whether the limit has moved. */
bool job_take_view(struct job *job, const struct job_view *view, msec_t kill_at);

#endif
