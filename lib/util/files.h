/* Small file operations that every part needs. */
#ifndef UTIL_FILES_H
#define UTIL_FILES_H

#include <limits.h>
#include <stddef.h>

/* Fails with ENAMETOOLONG. `out` is neither of the other two. */
int files_join(char out[PATH_MAX], const char *dir, const char *name);

int files_write_all(int fd, const void *data, size_t size);

/* Reads up to size - 1 bytes of a small file, and terminates them. Returns how many, or -1. */
int files_read_start(const char *path, char *out, size_t size);

/* Closes `fd` unless it is negative, and keeps errno. */
void files_close(int fd);

#endif
