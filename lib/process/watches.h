/* inotify watches on trees of folders. */
#ifndef PROCESS_WATCHES_H
#define PROCESS_WATCHES_H

#include <stdbool.h>
#include <stddef.h>

#define WATCHES_MAX 1024

struct watch {
    int id;
    char *path;
    bool is_around; /* it tells only of new names */
};

struct watches {
    int fd;
    struct watch all[WATCHES_MAX];
    size_t count;
};

typedef void watches_visitor(void *context, const struct watch *watch, const char *file);

/* Watches `path` and, nearest first, folders below it: at most `most` in all, and no hidden ones.
 * `visit` gets the files that are there; it may be NULL. Returns whether `path` is watched. */
bool watches_add(struct watches *watches, const char *path, bool is_around, size_t most,
                 watches_visitor *visit, void *context);

/* NULL if there is none. */
struct watch *watches_find(struct watches *watches, int id);

/* For one that the kernel has dropped. */
void watches_forget(struct watches *watches, struct watch *watch);

void watches_close(struct watches *watches);

/* For a folder that is watched already, and not as one around. */
void watches_heed_reads(struct watches *watches, const char *path, bool heed);

#endif
