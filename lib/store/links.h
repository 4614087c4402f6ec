/* Finds the symbolic links that lead to, into or through a folder's checkpoints. Reads only. */
#ifndef STORE_LINKS_H
#define STORE_LINKS_H

#include "store/base/folder.h"

/* The link at `path` needs checkpoint `step`, which need not be there. `holder` is the checkpoint
 * that the link is in, or -1. */
typedef void links_fn(void *context, const char *path, int64_t holder, int64_t step);

/* Searches all of the folder, all of the run's that it is a part of, and the names beside that. */
int links_search(const struct folder *folder, links_fn *found, void *context, struct fault *fault);

#endif
