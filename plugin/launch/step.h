/* The variables that tie a task to its job's run, for the plugin and for the shims. */
#ifndef LAUNCH_STEP_H
#define LAUNCH_STEP_H

#include "launch/starter.h"

/* Returns NULL if the variable is unset. */
typedef const char *variables_getter(void *context, const char *name);

/* A getter for this process's own environment. */
variables_getter variables_get_own;

/* Sets a task's variables from their carriers, which srun --export cannot remove. */
void step_restore_variables(variables_getter *get, variables_setter *set, void *context);

/* Tells a task's agent where the coordinator is, and which task it has. */
void step_describe(struct launch *launch, variables_getter *get, variables_setter *set,
                   void *context);

/* Leaves a task's programs with no folder and no coordinator. */
void step_leave_run(variables_setter *set, void *context);

/* The same for this process's children, which also forget the batch script. */
void step_forget_run(void);

#endif
