/* What follows when a folder is open; for the job's own, whether the script may run. */
#ifndef CORE_RULES_START_H
#define CORE_RULES_START_H

#include "coordinator/core/queries/now.h"

void on_opened(struct attempt *a, struct folder *f, const struct event *event);

#endif
