/* What a job keeps of the environment that it is submitted from: see launch/resuming.h. */
#ifndef SPANK_ENVIRONMENT_H
#define SPANK_ENVIRONMENT_H

#include "launch/quote.h"

void environment_describe(struct words *words);

#endif
