/* Which commit a job's code is at. */
#ifndef COORDINATOR_FILES_GIT_H
#define COORDINATOR_FILES_GIT_H

#include "store/origin.h"
#include "util/fault.h"

/* Of the repository that `dir` lies in. Returns 1; 0 if there is none, no commit in it, or no git;
 * or -1 if git has failed or taken too long. It writes nothing there. */
int git_describe(const char *dir, struct code *code, struct fault *fault);

#endif
