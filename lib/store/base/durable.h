/* Gets a save's files onto stable storage. Calls return -1 with errno set. */
#ifndef STORE_BASE_DURABLE_H
#define STORE_BASE_DURABLE_H

#include "store/base/tree.h"

/* Walks `dir`, and makes all below it durable, though not `dir` itself. */
int durable_tree(int dir, struct tree_walk *walk);

/* Writes out what this host has cached of the folder `path`, for another host that commits it. */
int durable_host(const char *path);

#endif
