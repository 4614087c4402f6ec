/* A snapshot of the processes below this one. */
#ifndef PROCESS_TREE_H
#define PROCESS_TREE_H

#include "process/types.h"

/* Leaves out `except` and what is below it. The caller frees tree->at. */
void tree_read(struct tree *tree, pid_t except);

#endif
