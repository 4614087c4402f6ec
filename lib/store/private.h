/* The part of a run's folder that only one user may read or write: .autoresume/again/user-UID.
 * Scripts and arguments have secrets in them, and what is there is run as that user. The folders
 * above it may be a whole group's, so nothing is trusted for its place: only for its owner and
 * mode, as seen through its descriptor. */
#ifndef STORE_PRIVATE_H
#define STORE_PRIVATE_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "util/fault.h"

/* Opens the caller's. Fails with ENOENT if there is none, and EPERM if others could write there. */
int private_open(const char *dir, struct fault *fault);

/* The same, making what is missing. */
int private_make(const char *dir, struct fault *fault);

/* The path of `name` in it. */
int private_path(const char *dir, const char *name, char path[PATH_MAX]);

/* In the rest, `part` is from those two, and `name` may have one folder before it. */

/* Replaces a file atomically. Writers may race. */
int private_write(int part, const char *name, const char *text, bool durable);

/* As openat. Fails with EPERM unless it is a plain file that only the caller could have written. */
int private_open_file(int part, const char *name, int flags);

/* The text of such a file, for the caller to free. */
char *private_read(int part, const char *name);

#endif
