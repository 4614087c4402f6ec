/* The command that the plugin is loaded in: sbatch, salloc or srun. */
#ifndef SPANK_COMMAND_H
#define SPANK_COMMAND_H

#include <stdbool.h>
#include <stddef.h>

/* Whether the user gave one of Slurm's own options, by any route. False if we cannot tell. */
bool command_has(const char *option);

/* The option's value in force, in `out`; NULL if it has none, or we cannot tell. */
const char *command_get(const char *option, char *out, size_t size);

int command_set(const char *option, const char *value);

#endif
