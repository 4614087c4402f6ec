/* The way for programs that only save now and then: they are cut after a checkpoint. */
#ifndef CORE_WAYS_WATCHING_H
#define CORE_WAYS_WATCHING_H

#include "coordinator/core/queries/now.h"

extern const struct way way_watch;

/* It may stop before there is a cause, since a checkpoint cannot be asked for. */
void watching_consider(struct attempt *a, struct folder *f);
/* Cuts the attempt, if the checkpoint that has just come is the last that fits. */
void watching_stop_after_last(struct attempt *a, struct folder *f);

#endif
