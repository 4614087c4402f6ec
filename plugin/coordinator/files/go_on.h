/* How the attempt was started, and from that the command that continues the run once this job is
 * over. `autoresume resume` runs the same from the attempt's record. */
#ifndef COORDINATOR_FILES_GO_ON_H
#define COORDINATOR_FILES_GO_ON_H

#include "cluster/cluster.h"
#include "config/folder.h"
#include "store/origin.h"

/* Fills the plan's `go_on` and `go_on_unsaved`, once its folder is set. */
void go_on_write(struct plan *plan, const struct job_record *job, const struct folder_job *names,
                 const char *from);

/* After that: all but the script's hash, the cluster and the code. */
const struct origin *go_on_origin(void);

/* The batch script as Slurm has it, for the caller to free; or NULL. */
char *go_on_read_script(void);

#endif
