/* The folder that `prune` or `verify` is about. */
#ifndef CLI_CHECKPOINTS_TARGET_H
#define CLI_CHECKPOINTS_TARGET_H

#include <limits.h>

/* Takes a folder or a job id, and gives the folder's real path. Returns an exit status, having said
 * what is wrong. */
int target_find(const char *name, char dir[PATH_MAX]);

#endif
