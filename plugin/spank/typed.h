/* What the user typed after sbatch, salloc or srun. */
#ifndef SPANK_TYPED_H
#define SPANK_TYPED_H

#include <limits.h>

#include "launch/quote.h"

/* Ends the command if one of our options has taken its script or program for a value. sbatch would
 * wait for a script on standard input before it showed us that option. */
void typed_check(void);

/* The values for the LAUNCH_TYPED_ variables. */
struct typed {
    struct words start;
    struct words options;
    char script[PATH_MAX];
    struct words arguments;
    struct words variables;
};

/* Of an sbatch, or else of an srun. The result lasts as long as the process. */
const struct typed *typed_read(bool is_batch);

#endif
