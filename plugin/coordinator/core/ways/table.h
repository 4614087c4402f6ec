/* The choice of a way. */
#ifndef CORE_WAYS_TABLE_H
#define CORE_WAYS_TABLE_H

#include "coordinator/core/queries/now.h"

/* For a stop that is wanted, and has not begun. */
void ways_begin(struct attempt *a);
/* For one that a coordinator before us had begun, and whose programs have been asked. */
const struct way *ways_inherit(const struct attempt *a);

#endif
