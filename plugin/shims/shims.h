/* What `autoresume run` shares with the small programs that do the plugin's work in a job: our srun
 * and sbatch, and autoresume-task. */
#ifndef SHIMS_SHIMS_H
#define SHIMS_SHIMS_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

/* place.c: where this process is */

bool place_has_agent(void);

/* The process that Slurm started, a task or the batch script or else its agent, if that is this one
 * or above it. Otherwise 0. */
pid_t place_task(void);

/* In a step other than the batch script's. */
bool place_is_step(void);

/* task.c */

/* Ends as a shell would if the command cannot be run. */
_Noreturn void execute(char **command);

/* The same, below a step's agent, unless there is an agent already or no coordinator. */
_Noreturn void task_execute(char **command);

/* stay.c */

/* Runs Slurm's srun, and ends as that did once launch/step_end.h lets us. */
_Noreturn void stay_above(char **command);

/* path.c: the folder with our srun and sbatch */

int shims_find(char dir[PATH_MAX]);
void shims_put_in_path(const char *dir);

/* For a shim, so that neither it nor a site's own wrapper finds it again. */
void shims_leave_path(void);

#endif
