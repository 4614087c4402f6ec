/* Whom this process acts for. */
#ifndef PROCESS_CALLER_H
#define PROCESS_CALLER_H

#include <stdbool.h>
#include <sys/types.h>

/* As Slurm knows them: a user whom a container shows as root is still that user. */
uid_t caller_uid(void);

bool caller_is_root(void);

/* Whether the caller is root, and `path` another user's. A last link is not followed. */
bool caller_must_avoid(const char *path);

#endif
