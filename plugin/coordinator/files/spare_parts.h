/* What spare.c and repair.c share. */
#ifndef COORDINATOR_FILES_SPARE_PARTS_H
#define COORDINATOR_FILES_SPARE_PARTS_H

#include "coordinator/files/spare.h"

/* In PART_SPARE. */
#define SPARE_LAST "last.json"
#define SPARE_WHOLE "whole" /* holds SPARE_LAST as it was then, and SPARE_FILES */
#define SPARE_FILES "files"

/* Opens PART_SPARE, or returns -1. */
int spare_open(const struct spare_place *place, bool make);

/* Between these two, no spare is being made. */
void spare_lock(const struct spare_place *place);
void spare_unlock(void);

/* Makes the folders that lead to `path` in `dir`. */
void spare_make_way(int dir, const char *path);

#endif
