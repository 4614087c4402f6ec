/* What the plugin's files share. */
#ifndef SPANK_PLUGIN_H
#define SPANK_PLUGIN_H

#include <slurm/spank.h>
#include <stdbool.h>
#include <stddef.h>

#include "config/options.h"
#include "protocol/variables.h"

/* Slurm puts the prefix before what spank_job_control_setenv sets, whatever --export says. */
#define CONTROL_PREFIX "SLURM_SPANK_"
#define CONTROL_PINNED_DIR "AUTORESUME_DIR"

/* Set by srun for its own tasks. */
#define VAR_STEP_LIMIT "SLURM_AUTORESUME_STEP_LIMIT"

/* hooks.c */

extern struct spank_option plugin_options[OPTION_COUNT];

/* The options' values as given, or NULL. Only the user's own processes fill this in. */
extern char *plugin_given[OPTION_COUNT];

extern const char *plugin_site_file;

bool plugin_is_switched_off(void);
bool plugin_is_wanted(void);

/* Removes the variables in which Slurm carries our options. */
void plugin_forget_options(variables_setter *set, void *context);

/* The variable in which Slurm carries an option to the job. */
void plugin_option_variable(enum option_id id, char *name, size_t size);

/* submit.c: in sbatch, salloc and srun */

void submit_init(void);
void submit_check(spank_t spank);
void submit_step_created(spank_t spank);

/* task.c: in slurmstepd's child, as the user */

void task_start(spank_t spank);

/* programs.c */

struct launch {
    char *variables[48];
    size_t count;
};

/* Starts the environment for one of our programs, with the options and the site file. */
void launch_init(struct launch *launch, const char *role);

/* Does nothing if `value` is NULL. */
void launch_add(struct launch *launch, const char *name, const char *value);
void launch_free(struct launch *launch);

/* Runs the preflight. Returns its exit code, and what it printed. */
int launch_preflight(struct launch *launch, char *output, size_t size);

/* Forks. The parent becomes the agent, and the child gets the channel to it. Returns -1, having
 * said why, if there is to be no agent. */
int launch_agent(struct launch *launch);

/* Waits for the variables from the agent, and closes the channel. Fails if none come. */
int launch_receive(int channel, variables_setter *set, void *context);

#endif
