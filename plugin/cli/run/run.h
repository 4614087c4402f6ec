/* `autoresume run`: what its files share. */
#ifndef CLI_RUN_RUN_H
#define CLI_RUN_RUN_H

#include <stdbool.h>

#include "launch/starter.h"

struct run {
    char *given[OPTION_COUNT]; /* as typed, or NULL */
    const char *time;          /* likewise */
    msec_t limit;              /* or NEVER */
    char site_file[PATH_MAX];
    char work_dir[PATH_MAX];
    char pinned_dir[VALUE_MAX]; /* from lead_check */
    char **command;
};

/* options.c */

extern char run_details[];

/* On failure it has said what is wrong. */
int run_read_options(struct run *run, int argc, char **argv);

/* lead.c */

/* Starts the lead agent's environment. */
void lead_begin(struct launch *launch, const struct run *run, const char *role);

/* Refuses what sbatch would, and settles the folder, so that it does not follow the job's partition
 * from attempt to attempt. Returns an exit status. */
int lead_check(struct run *run, const char *name, bool again);

/* Leaves this process to the agent. Returns in its child, once the command may start. */
void lead_start(struct launch *launch, variables_setter *set);

/* job.c and local.c. They return only to refuse, with an exit status. */

int run_in_job(struct run *run);
int run_locally(struct run *run);

#endif
