/* The script's end, its traps, and the requeue. */
#ifndef CORE_RULES_ENDING_H
#define CORE_RULES_ENDING_H

#include "coordinator/core/queries/now.h"

void on_script_ended(struct attempt *a, struct agent *agent, int status);
void on_requeued(struct attempt *a, const struct event *event);
void on_gpus(struct attempt *a, const char *failed);
void on_superseded(struct attempt *a);
void ending_rule(struct attempt *a);

#endif
