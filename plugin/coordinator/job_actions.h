/* The actions that ask Slurm about the job, or change it. Each runs in its worker. */
#ifndef COORDINATOR_JOB_ACTIONS_H
#define COORDINATOR_JOB_ACTIONS_H

#include "coordinator/pending.h"

void job_action_load(struct pending *pending);
void job_action_requeue(struct pending *pending);
void job_action_hasten(struct pending *pending);
void job_action_check_nodes(struct pending *pending);
void job_action_check_gpus(struct pending *pending);

#endif
