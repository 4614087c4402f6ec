/* Small file operations that every part needs. */
#ifndef UTIL_FILES_H
#define UTIL_FILES_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* `name` in `dir`, or in the folder of `path`. Both fail with ENAMETOOLONG. `out` is neither of the
 * other two. */
int files_join(char out[PATH_MAX], const char *dir, const char *name);
int files_beside(char out[PATH_MAX], const char *path, const char *name);

/* Drops the empty and "." parts of an absolute path. With `fold`, a ".." goes too, and takes the
 * part before it along; across a link, only the file system knows whether that is right. */
void files_tidy(char *path, bool fold);

/* Whether `path` is `dir` or lies below it, by their text. Both are absolute and tidy. */
bool files_is_within(const char *path, const char *dir);

/* Finds `name` in a list like PATH, which may be NULL. */
bool files_search(const char *folders, const char *name, bool (*fits)(const char *path),
                  char out[PATH_MAX]);

/* When it was last written, in nanoseconds since the epoch; never below 0. */
int64_t files_stamp(const struct stat *status);

/* Follows links. */
bool files_are_same(const char *one, const char *other);

int files_write_all(int fd, const void *data, size_t size);

/* Reads up to size - 1 bytes of a small file, and terminates them. Returns how many, or -1. */
int files_read_start(const char *path, char *out, size_t size);

/* For the caller to free; NULL unless it is a plain file of at most `most` bytes. */
char *files_read_whole(const char *path, size_t most);

/* Whether it is a plain file with just that text. */
bool files_hold(const char *path, const char *text);

/* Closes `fd` unless it is negative, and keeps errno. */
void files_close(int fd);

#endif
