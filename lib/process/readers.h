/* Which checkpoints the processes of this node are using. */
#ifndef PROCESS_READERS_H
#define PROCESS_READERS_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The paths of folders named step-N, each ending in NUL. They fit the text of one message. */
struct readers {
    char paths[16384];
    size_t length;
    bool incomplete; /* there may be others */
};

/* Adds a path, unless it is there. */
void readers_add(struct readers *readers, const char *path);

/* Adds those in which a process has a file open or mapped, or its working folder. The coordinator,
 * which reads for the digests, does not count. Reads only /proc, so a file server that is down does
 * not block it. */
void readers_scan(struct readers *readers, pid_t coordinator);

/* The path after `path`, or the first for NULL; NULL after the last. */
const char *readers_next(const struct readers *readers, const char *path);

#endif
