/* Chooses the run's folder. */
#ifndef COORDINATOR_FILES_RUN_FOLDER_H
#define COORDINATOR_FILES_RUN_FOLDER_H

#include "config/folder.h"
#include "coordinator/files/folders.h"

/* Sets the plan's `dir`, the folders' `common` and the names' `namesake`. Only reads. */
int run_folder_choose(struct plan *plan, struct folders *folders, const struct job_record *record,
                      struct folder_job *names, struct fault *fault);

#endif
