/* Tells whether a job that is being submitted would run a batch script over again. */
#ifndef NESTED_SCRIPT_H
#define NESTED_SCRIPT_H

#include <stdbool.h>

/* Whether sbatch would take this for a script: a file that begins with #!, here or in PATH. */
bool script_exists(const char *name);

/* The script that a shell with these arguments runs, or NULL. */
const char *script_of_shell(char *const *arguments);

/* `command` is the new job's script and its arguments, or `sh -c` and a text; it ends in NULL. */
bool script_is_repeated(const char *script, char *const *command);

#endif
