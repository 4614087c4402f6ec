/* The names of stages. */
#ifndef CONFIG_STAGE_H
#define CONFIG_STAGE_H

#include "util/fault.h"

#define STAGE_MAX 128 /* with the terminator */

/* A stage's name becomes the name of its folder. */
int stage_check_name(const char *name, struct fault *fault);

#endif
