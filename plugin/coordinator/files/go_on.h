/* The command that continues the run once this job is over. */
#ifndef COORDINATOR_FILES_GO_ON_H
#define COORDINATOR_FILES_GO_ON_H

#include "cluster/cluster.h"
#include "config/folder.h"

/* Fills the plan's `go_on` and `go_on_unsaved`, once its folder is set. */
void go_on_write(struct plan *plan, const struct job_record *job, const struct folder_job *names,
                 const char *from);

#endif
