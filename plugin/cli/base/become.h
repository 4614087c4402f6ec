/* Turns a child of root into a process of one user's. */
#ifndef CLI_BASE_BECOME_H
#define CLI_BASE_BECOME_H

#include <sys/types.h>

/* `out` and `errors` become its standard output and error. After a failure it must only exit. */
int become_user(uid_t uid, gid_t gid, int out, int errors);

#endif
