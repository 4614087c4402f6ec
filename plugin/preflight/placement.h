/* What a submission says of its partition and QOS, and what the site's file makes of that. */
#ifndef PREFLIGHT_PLACEMENT_H
#define PREFLIGHT_PLACEMENT_H

#include "config/policy.h"

/* Its --time; NEVER if it gives none, or an unlimited one. */
msec_t placement_limit(void);

/* The policy in the first partition that the submission names, or else in Slurm's default one. */
int placement_resolve(struct policy *policy, const struct site *site, struct fault *fault);

/* After that: the highest floor for holes among the job's partitions. */
msec_t placement_fill_floor(const struct site *site);

/* Last of all, tells the user of the limits that a job which resumes will meet. */
void placement_remark(const struct site *site, const struct settings *settings);

#endif
