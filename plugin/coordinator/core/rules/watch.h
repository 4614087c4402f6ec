/* When a folder is looked at, and what another program's checkpoint there means. */
#ifndef CORE_RULES_WATCH_H
#define CORE_RULES_WATCH_H

#include "coordinator/core/queries/now.h"

void on_looked(struct attempt *a, struct folder *f, const struct event *event);
void watch_rule(struct attempt *a, struct folder *f);

#endif
