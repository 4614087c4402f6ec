/* Catches a script that submits itself again while we are already continuing its job. */
#ifndef NESTED_RESUBMIT_H
#define NESTED_RESUBMIT_H

#include <stdbool.h>

/* Whether this process, an sbatch that has not yet read its script, should submit nothing. If so,
 * it has said why. */
bool resubmit_is_needless(void);

#endif
