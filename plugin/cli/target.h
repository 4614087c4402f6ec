/* The folder that `prune` or `verify` is about. */
#ifndef CLI_TARGET_H
#define CLI_TARGET_H

#include <limits.h>

/* Takes a folder or a job id, and gives the folder's real path. Returns an exit status, having said
 * what is wrong. */
int target_find(const char *name, char dir[PATH_MAX]);

/* Names the runs in folders below it, such as stages, which `command` has not touched. */
void target_say_others(const char *dir, const char *command);

#endif
