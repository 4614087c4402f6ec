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

/* Whether any word of the command line starts so. */
bool command_mentions(const char *start);

/* The name under which the word between the components of a heterogeneous job is visited. */
#define COMMAND_COMPONENT ":"

struct typed_option {
    const char *name;  /* the long one, in full */
    const char *value; /* or NULL */
    bool is_apart;     /* the value was a word of its own */
    const char *next;  /* the word after, or NULL */
};

typedef void command_visitor(void *context, const struct typed_option *option);

/* Visits the options on the command line, as Slurm reads them. Returns the words after them, which
 * end in NULL; or NULL if we cannot tell. */
char *const *command_each_option(command_visitor *visit, void *context);

#endif
