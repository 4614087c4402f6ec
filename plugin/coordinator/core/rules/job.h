/* What Slurm's news of the job mean, and so what a SIGTERM meant. */
#ifndef CORE_RULES_JOB_H
#define CORE_RULES_JOB_H

#include "coordinator/core/queries/now.h"

void on_job(struct attempt *a, const struct event *event);
void on_view(struct attempt *a, const struct job_view *view);
void on_termed(struct attempt *a, struct agent *agent, bool hit);
void on_interrupted(struct attempt *a, const struct agent *agent);
void on_woken(struct attempt *a, const struct agent *agent);
void leave_rule(struct attempt *a);
void job_rule(struct attempt *a);

#endif
