/* An open run's folder, and the parts of it that are ours. It is opened anew for each operation, so
 * that no descriptor goes stale or reaches a forked child. */
#ifndef STORE_BASE_FOLDER_H
#define STORE_BASE_FOLDER_H

#include "store/base/names.h"
#include "store/base/tree.h"
#include "util/fault.h"

/* Leaves room in a path for all that we put below the folder. */
#define FOLDER_PATH_MAX (PATH_MAX - 256)

struct folder {
    const char *path; /* borrowed */
    int top;
    int own; /* NAME_OWN; -1 if folder_read found none */
};

/* Makes what is missing. */
int folder_make(struct folder *folder, const char *path, struct fault *fault);

/* Makes nothing. Returns 1, or 0 if there is no such folder, or -1. */
int folder_read(struct folder *folder, const char *path, struct fault *fault);

/* Keeps errno. Takes a folder that failed to open. */
void folder_close(struct folder *folder);

/* lstat() of NAME_OWN in `dir`: whether a run has used it. `status` may be NULL. */
bool folder_has_own(const char *dir, struct stat *status);

/* Opens one of the PART_ folders; a link under that name is not followed. */
int folder_part(const struct folder *folder, const char *part);

/* The same, making it if need be and moving whatever else has its name out of the way. */
int folder_make_part(const struct folder *folder, const char *part);

/* One of those two, for a folder that is not open. Never makes NAME_OWN. */
int folder_open_part(const char *path, const char *part, bool make, struct fault *fault);

/* tree_open in one of the parts. */
int folder_open_in(const struct folder *folder, const char *part, const char *name);

/* The path of `name` in `part`. */
void folder_path(const char *dir, const char *part, const char *name, char path[PATH_MAX]);

/* Moves `name` in `dir`, if it exists, to the trash. With no room even for that, deletes it. */
int folder_trash(const struct folder *folder, int dir, const char *name);

/* What is still in use is left for the next time. */
int folder_empty_trash(const struct folder *folder);

/* Moves `name` from the top to PART_ASIDE, where it is called `moved`. */
int folder_set_aside(const struct folder *folder, const char *name, struct name *moved);

bool folder_is_full(int error);

/* Whether the storage is full or unwell, as opposed to a fault that waiting cannot mend. */
bool folder_may_recover(int error);

/* Like fault_errno, and adds the fix where errno suggests one. */
int folder_fault(struct fault *fault, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
