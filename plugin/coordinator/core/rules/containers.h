/* A program whose container keeps it from the run's folder. */
#ifndef CORE_RULES_CONTAINERS_H
#define CORE_RULES_CONTAINERS_H

#include "coordinator/core/queries/now.h"

void on_contained(struct attempt *a, const struct message *message);

#endif
