/* The files as a process in a container sees them, whichever runtime made that. */
#ifndef PROCESS_VIEW_H
#define PROCESS_VIEW_H

#include <stdbool.h>
#include <sys/types.h>

/* It keeps the container's mounts busy, so it is not left open. */
struct view {
    int root, cwd;
};

/* Whether the two have the same mounts. In doubt they do. */
bool view_is_shared(pid_t one, pid_t other);

int view_open(struct view *view, pid_t pid);
void view_close(struct view *view);

/* Opens as much of `path` as there is, with O_PATH. `whole` tells whether that was all of it. */
int view_find(const struct view *view, const char *path, bool *whole);

/* Whether `path` lies in the container's root or in a tmpfs of its own, or would if it were made.
 */
bool view_owns(const struct view *view, const char *path);

/* Whether `path` leads to our folder `dir`. */
bool view_leads_to(const struct view *view, const char *path, const char *dir);

/* Whether nothing of our folder `dir` is mounted for writing, at any path. In doubt it is. */
bool view_lacks(const struct view *view, pid_t pid, const char *dir);

#endif
