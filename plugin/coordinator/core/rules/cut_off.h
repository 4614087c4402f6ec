/* An attempt that reaches neither Slurm nor its folder, and so may have been replaced. */
#ifndef CORE_RULES_CUT_OFF_H
#define CORE_RULES_CUT_OFF_H

#include "coordinator/core/queries/now.h"

void cut_off_rule(struct attempt *a, const struct folder *f);

#endif
