/* Looks past the caches of a network file system, at what another node has done.
 *
 * NFS keeps a file's attributes for up to a minute. It keeps what a name leads to, or that it leads
 * nowhere, until it sees that the name's folder has changed, and those attributes too are kept. To
 * open a file or a folder renews its own, so the names in a folder that was just opened are true.
 *
 * These have the server asked, so that the plain calls which follow on this node are right, in any
 * process. Each question is one round trip there, and next to nothing on a local disk. They open no
 * file, so inotify sees nothing; and they keep errno. `dir` is as for openat(). */
#ifndef UTIL_FRESH_H
#define UTIL_FRESH_H

#include <fcntl.h>
#include <sys/stat.h>

/* One question: a file's attributes, or a folder's names. Its own name is taken on trust. */
void fresh_file(int dir, const char *path);

/* Two: its name too. For the folders above, it is enough that they are there. */
void fresh_name(int dir, const char *path);

/* One for each part of the path and of its links, since any may have been replaced. */
void fresh_path(const char *path);

/* fstatat() after fresh_name(). A bare name in an open `dir` is as true as that was when opened. */
int fresh_stat(int dir, const char *path, struct stat *status, int flags);

/* fstatat() alone, which is younger than the libc of some containers. */
int fresh_stat_cached(int dir, const char *path, struct stat *status, int flags);

#endif
