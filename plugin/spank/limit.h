/* slurmstepd's part in wish.h. */
#ifndef SPANK_LIMIT_H
#define SPANK_LIMIT_H

#include <slurm/spank.h>

/* As root, before the tasks are forked. Only a batch step gets a file for the wish. */
void limit_hook_open(spank_t spank);

/* As the user: a descriptor of that file which stays open across an exec, or -1. */
int limit_hook_share(void);

/* As root, once the tasks have gone. */
void limit_hook_close(spank_t spank);

#endif
