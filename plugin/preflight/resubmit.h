/* Catches a script that submits itself again while we are already continuing its job. */
#ifndef PREFLIGHT_RESUBMIT_H
#define PREFLIGHT_RESUBMIT_H

#include <stdbool.h>

/* Whether the sbatch that started us should submit nothing. If so, it has said why. */
bool resubmit_is_needless(void);

#endif
