/* Gets a save's files onto stable storage. Calls return -1 with errno set. */
#ifndef STORE_BASE_DURABLE_H
#define STORE_BASE_DURABLE_H

#include "store/base/tree.h"

/* A descriptor that is told of each later write error on the file system of `path`, even if another
 * program has been told first. It must be older than the save that it is given with. -1 stands for
 * none, which only makes a save on NFS slower; elsewhere there is none. */
int durable_witness(const char *path);

/* Whether a write there that does not fit may succeed, and leave it to close() to say so. */
bool durable_fails_late(const char *path);

/* Walks `dir`, and makes all below it durable, though not `dir` itself. */
int durable_tree(int dir, int witness, struct tree_walk *walk);

/* Writes out what this host has cached of the folder `path`, for another host that commits it. */
int durable_host(const char *path, int witness);

/* On ext4, XFS or Btrfs. */
bool durable_is_on_local_disk(int fd);

#endif
