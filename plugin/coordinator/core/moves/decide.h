/* Giving the verdict on an interrupted attempt. */
#ifndef CORE_MOVES_DECIDE_H
#define CORE_MOVES_DECIDE_H

#include "coordinator/core/queries/now.h"

/* `trusted`: a program is believed to have saved where we cannot see it. */
void decide(struct attempt *a, bool trusted);
void count_progress(struct attempt *a, struct folder *f);
void tell_how_to_go_on(struct attempt *a);

#endif
