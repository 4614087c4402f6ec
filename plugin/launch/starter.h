/* Starts our programs, for the plugin and for `autoresume run`. */
#ifndef LAUNCH_STARTER_H
#define LAUNCH_STARTER_H

#include <limits.h>
#include <stddef.h>

#include "config/options.h"
#include "protocol/variables.h"

struct launch {
    char *variables[64];
    size_t count;
};

/* Starts the environment for one of our programs. `given` has each option's value, or NULL. */
void launch_begin(struct launch *launch, const char *role, const char *site_file,
                  char *const given[OPTION_COUNT]);

/* Does nothing if `value` is NULL. */
void launch_add(struct launch *launch, const char *name, const char *value);
void launch_add_number(struct launch *launch, const char *name, long number);
void launch_free(struct launch *launch);

/* Finds one of our programs, or says why not. Whatever links this file defines it. */
int launch_find_program(const char *name, char path[PATH_MAX]);

/* For that: looks in the folder that is `relative` to the file `self` (unless NULL), so that an
 * installation can be moved, and then where it was meant to be. */
int launch_find_from(const char *self, const char *relative, const char *name, char path[PATH_MAX]);

/* Runs the preflight. Returns its exit code, and what it printed. */
int launch_preflight(struct launch *launch, char *output, size_t size);

/* Forks. The parent becomes the agent, and the child gets the channel to it. Returns -1, having
 * said why, if there is to be no agent. */
int launch_agent(struct launch *launch);

/* Waits for the variables from the agent, and closes the channel. Fails if none come. */
int launch_receive(int channel, variables_setter *set, void *context);

/* In a task that has left its pid to an agent: has SLURM_TASK_PID name the task again. */
void launch_name_task(variables_setter *set, void *context);

#endif
