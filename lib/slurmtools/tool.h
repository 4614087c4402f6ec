/* Runs one of Slurm's commands, without a shell, and collects what it prints. */
#ifndef SLURMTOOLS_TOOL_H
#define SLURMTOOLS_TOOL_H

#include "util/clock.h"
#include "util/fault.h"

/* Above Slurm's own retries with its default MessageTimeout. */
#define TOOL_PATIENCE (45 * SECOND)

/* Returns the standard output of argv[0], which is looked up in PATH; the caller frees it. The
 * command does not see the user's SQUEUE_, SCANCEL_, SCONTROL_ and SINFO_ variables, which filter
 * and format, and prints times as seconds since 1970. `setting` is one more NAME=VALUE, or NULL.
 *
 * Fails with ENOENT if there is no such command, ETIMEDOUT, or EIO if the command failed; then the
 * fault has the last line of its standard error. */
char *tool_run(const char *const argv[], const char *setting, msec_t patience, struct fault *fault);

#endif
