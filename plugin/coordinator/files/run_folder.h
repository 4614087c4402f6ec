/* Chooses the run's folder. */
#ifndef COORDINATOR_FILES_RUN_FOLDER_H
#define COORDINATOR_FILES_RUN_FOLDER_H

#include "cluster/cluster.h"
#include "config/folder.h"

/* Sets the plan's `dir`, the folders's `common` and the names' `namesake`. Only reads. */
int run_folder_choose(struct plan *plan, const struct job_record *record, struct folder_job *names,
                      struct fault *fault);

#endif
