/* Reads, syncs and removes trees of files, by descriptor and never through a link. Calls return -1
 * with errno set. */
#ifndef STORE_BASE_TREE_H
#define STORE_BASE_TREE_H

#include <dirent.h>
#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* fstatat(), with the file server's answer. For "", it is as `dir` was when it was opened. */
int tree_stat(int dir, const char *name, struct stat *status, int flags);

bool tree_has(int dir, const char *name);

static inline bool tree_is_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* Opens a folder. A link or a file under that name gives ENOTDIR. */
int tree_open(int dir, const char *name);

/* Does `error` say that a name leads nowhere, as opposed to a fault that may pass? */
bool tree_is_absent(int error);

/* fsync(), content with a file system that has nothing of the kind. */
int tree_sync(int fd);

/* Writes a new file under a name that is free. Leaves nothing behind on failure. */
int tree_create(int dir, const char *name, mode_t mode, const void *data, size_t size,
                bool durable);

/* The same under the umask alone, replacing the name if it is taken. */
int tree_write(int dir, const char *name, const void *data, size_t size, bool durable);

/* For tidying up: keeps errno. */
void tree_unlink(int dir, const char *name);

/* renameat(). An NFS server that crashes before it has answered is asked again, and then says
 * ENOENT of a rename that it has done. Here that is a success, so this is no way to pick one of
 * several who try the same rename. */
int tree_rename(int from, const char *name, int to, const char *new_name);

/* Renames a file. On failure the draft is removed. */
int tree_put_in_place(int dir, const char *draft, const char *name);

/* Goes through the names in a folder, but for "." and "..". */
struct tree_list {
    int dir; /* -1 if it could not be opened */
    const char *name;
    unsigned char type; /* as readdir() has it */
    DIR *stream;
    int error;
};

/* Takes over `dir`, which may be the -1 of a failed open. Such a list is empty. */
struct tree_list tree_list(int dir);
bool tree_next(struct tree_list *list);

/* Fails if the folder could not be opened or read, and else keeps errno. */
int tree_end(struct tree_list *list);

/* Calls `visit` on each name in `dir`, until it returns other than 0. Returns that value. */
typedef int tree_name_fn(void *context, int dir, const char *name);
int tree_each(int dir, tree_name_fn *visit, void *context);

struct tree_walk {
    int (*settle)(int fd); /* if set, called once on each file, and each folder below the top */
    /* Called, if set, on each file and link while `path` names it. A link's size is -1. */
    int (*visit)(void *context, const char *path, int64_t size);
    void *context;
    /* Results: */
    int64_t files; /* links count; pipes, sockets and devices do not */
    int64_t bytes;
    char path[PATH_MAX]; /* below the top; on failure, where it happened */
};

int tree_walk(int dir, struct tree_walk *walk);

/* Deletes everything in `dir`, however deep or read-only. Others may be doing the same. Fails
 * with ENOTEMPTY if all that is left is new, or goes by itself once it is closed. */
int tree_clear(int dir);

/* The same for one name in `dir`, which need not exist. */
int tree_remove(int dir, const char *name);

#endif
