/* What the plugin's files share. */
#ifndef SPANK_PLUGIN_H
#define SPANK_PLUGIN_H

#include <slurm/spank.h>
#include <stdbool.h>
#include <stddef.h>

#include "launch/step.h"

/* Set by srun for its own tasks. */
#define VAR_STEP_LIMIT "SLURM_AUTORESUME_STEP_LIMIT"

/* hooks.c */

extern struct spank_option plugin_options[OPTION_COUNT];

/* The options' values as given, or NULL. Only the user's own processes fill this in. */
extern char *plugin_given[OPTION_COUNT];

bool plugin_is_switched_off(void);
bool plugin_is_wanted(void);

/* line.c */

extern const char *plugin_site_file;

/* The name of --auto-resume at this site; NULL if option= gives a bad one. */
extern const char *plugin_flag;

void line_read(int count, char **arguments);

/* option_variables.c */

/* Has the job that is being submitted carry the present name of --auto-resume. */
void option_variables_set_flag(spank_t spank);

/* What only the submission knows, and every attempt needs. */
enum fact {
    FACT_DIR,
    FACT_LIMIT,
    FACT_FILL,
    FACT_SUBMISSION,
    FACT_SIGNAL,
    FACT_START,
    FACT_OPTIONS,
    FACT_SCRIPT,
    FACT_ARGUMENTS,
    FACT_VARIABLES,
    FACT_COUNT
};

/* Has the job that is being submitted carry a fact. NULL stands for none. */
void option_variables_set_fact(spank_t spank, enum fact fact, const char *value);

/* Hands the job's facts to its lead agent. */
void option_variables_add_facts(struct launch *launch, variables_getter *get, void *context);

/* The value with which the job was given an option, or NULL. */
const char *option_variables_value(enum option_id id, variables_getter *get, void *context);

/* Lets an srun inherit --auto-resume from an salloc that knew it by another name. */
void option_variables_follow_rename(void);

void option_variables_forget(variables_getter *get, variables_setter *set, void *context);

/* submit.c: in sbatch, salloc and srun */

void submit_init(void);
void submit_check(spank_t spank);
void submit_step_created(spank_t spank);

/* successor.c: in an sbatch inside a job of ours */

void successor_note_parent(void); /* before that job's variables are dropped */
void successor_queue(const char *pinned);

/* task.c: in slurmstepd's child, as the user */

void task_start(spank_t spank);

/* Becomes an agent whose script has been killed. Returns if the job has none of our options. */
void task_judge_oom(spank_t spank);

/* oom.c: in slurmstepd, as root */

void oom_follow(spank_t spank);

/* programs.c */

/* Starts the environment for one of our programs, with the options and the site file. */
void launch_init(struct launch *launch, const char *role);

/* As launch_add, but leaves out a value that is too long to pass on. */
void launch_add_search_path(struct launch *launch, const char *name, const char *value);

/* For a lead agent: what the GPU probe needs of the job's environment. */
void launch_add_job_paths(struct launch *launch, variables_getter *get, void *context);

/* The plugin's own file, or NULL. */
const char *launch_own_file(void);

#endif
