/* Reads, syncs and removes trees of files. Runs as the job's user. */
#include "store/base/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "store/base/late_syncs.h"
#include "store/base/names.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

/* Each level of a removal holds two descriptors. */
#define REMOVAL_DEPTH 32

int tree_stat(int dir, const char *name, struct stat *status, int flags)
{
    return *name ? fresh_stat(dir, name, status, flags)
                 : fresh_stat_cached(dir, name, status, flags);
}

bool tree_has(int dir, const char *name)
{
    struct stat status;
    return tree_stat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

int tree_open(int dir, const char *name)
{
    if (dir == AT_FDCWD)
        fresh_path(name);
    int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 && errno == ELOOP)
        errno = ENOTDIR;
    return fd;
}

bool tree_is_absent(int error)
{
    return error == ENOENT || error == ENOTDIR || error == ELOOP || error == ENAMETOOLONG;
}

int tree_sync(int fd)
{
    if (late_syncs_take(fd))
        return 0;
    while (fsync(fd) < 0) {
        if (errno != EINTR)
            return errno == EINVAL || errno == ENOTSUP || errno == ENOSYS ? 0 : -1;
    }
    return 0;
}

void tree_unlink(int dir, const char *name)
{
    int error = errno;
    unlinkat(dir, name, 0);
    errno = error;
}

int tree_create(int dir, const char *name, mode_t mode, const void *data, size_t size, bool durable)
{
    int fd = openat(dir, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0)
        return -1;
    if (files_write_all(fd, data, size) < 0 || (durable && tree_sync(fd) < 0))
        files_close(fd);
    else if (close(fd) == 0)
        return 0;
    tree_unlink(dir, name);
    return -1;
}

int tree_write(int dir, const char *name, const void *data, size_t size, bool durable)
{
    /* The old name may be a link, hard or soft, to a file that must not change. */
    if (unlinkat(dir, name, 0) < 0 && errno != ENOENT)
        return -1;
    return tree_create(dir, name, 0666, data, size, durable);
}

int tree_rename(int from, const char *name, int to, const char *new_name)
{
    struct stat before;
    struct stat after;
    bool was_there = tree_stat(from, name, &before, AT_SYMLINK_NOFOLLOW) == 0;
    if (renameat(from, name, to, new_name) == 0)
        return 0;
    if (errno != ENOENT || !was_there)
        return -1;
    fresh_file(to, "");
    if (tree_stat(to, new_name, &after, AT_SYMLINK_NOFOLLOW) == 0 && tree_is_same(&before, &after))
        return 0;
    errno = ENOENT;
    return -1;
}

int tree_put_in_place(int dir, const char *draft, const char *name)
{
    if (tree_rename(dir, draft, dir, name) == 0)
        return 0;
    tree_unlink(dir, draft);
    return -1;
}

struct tree_list tree_list(int dir)
{
    DIR *stream = dir < 0 ? NULL : fdopendir(dir);
    if (stream)
        return (struct tree_list){ .dir = dir, .stream = stream };
    files_close(dir);
    return (struct tree_list){ .dir = -1, .error = errno };
}

bool tree_next(struct tree_list *list)
{
    while (list->stream) {
        errno = 0;
        const struct dirent *entry = readdir(list->stream);
        if (!entry) {
            list->error = errno;
            break;
        }
        list->name = entry->d_name;
        list->type = entry->d_type;
        if (strcmp(list->name, ".") != 0 && strcmp(list->name, "..") != 0)
            return true;
    }
    return false;
}

int tree_end(struct tree_list *list)
{
    int error = list->error ? list->error : errno;
    if (list->stream)
        closedir(list->stream);
    errno = error;
    return list->error ? -1 : 0;
}

int tree_each(int dir, tree_name_fn *visit, void *context)
{
    struct tree_list list = tree_list(tree_open(dir, "."));
    int result = 0;
    while (result == 0 && tree_next(&list))
        result = visit(context, dir, list.name);
    return tree_end(&list) < 0 ? -1 : result;
}

static int walk_name(void *context, int dir, const char *name);

static int walk_folder(struct tree_walk *walk, int dir, const char *name)
{
    int fd = tree_open(dir, name);
    if (fd < 0)
        return -1;
    int result = tree_each(fd, walk_name, walk);
    if (result == 0 && walk->settle)
        result = walk->settle(fd);
    files_close(fd);
    return result;
}

/* Takes the size anew, since a network file system refreshes it only on open. */
static int settle_file(const struct tree_walk *walk, int dir, const char *name, struct stat *status)
{
    int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int result = walk->settle(fd) < 0 ? -1 : tree_stat(fd, "", status, AT_EMPTY_PATH);
    files_close(fd);
    return result;
}

static int walk_file(struct tree_walk *walk, int dir, const char *name, struct stat *status)
{
    bool regular = S_ISREG(status->st_mode);
    if (regular && walk->settle && settle_file(walk, dir, name, status) < 0)
        return -1;
    walk->files++;
    walk->bytes += regular ? status->st_size : 0;
    return walk->visit ? walk->visit(walk->context, walk->path, regular ? status->st_size : -1) : 0;
}

static int walk_name(void *context, int dir, const char *name)
{
    struct tree_walk *walk = context;
    size_t length = strlen(walk->path);
    struct stat status;
    /* One that is to be settled is opened anyway. */
    int (*look)(int, const char *, struct stat *, int) =
        walk->settle ? fresh_stat_cached : fresh_stat;
    if (text_append(walk->path, sizeof walk->path, "%s%s", length ? "/" : "", name) < 0 ||
        look(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    int result = 0;
    if (S_ISDIR(status.st_mode))
        result = walk_folder(walk, dir, name);
    else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
        result = walk_file(walk, dir, name, &status);
    if (result == 0)
        walk->path[length] = '\0';
    return result;
}

int tree_walk(int dir, struct tree_walk *walk)
{
    walk->files = walk->bytes = 0;
    walk->path[0] = '\0';
    return tree_each(dir, walk_name, walk);
}

struct removal {
    int top;
    dev_t device;
    int depth;
    bool again; /* something too deep was moved to the top */
    int error;  /* the first; one stubborn file does not save the rest */
};

static int remove_name(void *context, int dir, const char *name);

static int remove_folder(struct removal *removal, int dir, const char *name)
{
    struct stat status;
    if (tree_stat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return -1;
    if (!S_ISDIR(status.st_mode) || status.st_dev != removal->device) {
        errno = S_ISDIR(status.st_mode) ? EBUSY : EPERM;
        return -1;
    }
    if ((status.st_mode & S_IRWXU) != S_IRWXU)
        (void)!fchmodat(dir, name, S_IRWXU, 0); /* a colleague's folder may go without it */
    if (removal->depth == REMOVAL_DEPTH) {
        int moved = renameat(dir, name, removal->top, name_unique("deep").text);
        removal->again |= moved == 0;
        return moved;
    }
    int fd = tree_open(dir, name);
    if (fd < 0)
        return -1;
    removal->depth++;
    int result = tree_each(fd, remove_name, removal);
    removal->depth--;
    files_close(fd);
    return result < 0 ? -1 : unlinkat(dir, name, AT_REMOVEDIR);
}

static int remove_name(void *context, int dir, const char *name)
{
    struct removal *removal = context;
    int result = unlinkat(dir, name, 0);
    bool may_be_folder = errno == EISDIR || errno == EPERM || errno == EACCES;
    if (result < 0 && may_be_folder)
        result = remove_folder(removal, dir, name);
    /* NFS keeps a deleted file under such a name until this host has closed it. */
    if (result < 0 && errno == EBUSY && text_starts_with(name, ".nfs"))
        errno = ENOTEMPTY;
    if (result < 0 && errno != ENOENT && (!removal->error || removal->error == ENOTEMPTY))
        removal->error = errno;
    return 0;
}

int tree_clear(int dir)
{
    struct stat status;
    if (tree_stat(dir, "", &status, AT_EMPTY_PATH) < 0)
        return -1;
    struct removal removal;
    do {
        removal = (struct removal){ .top = dir, .device = status.st_dev };
        if (tree_each(dir, remove_name, &removal) < 0)
            return -1;
    } while (removal.again);
    errno = removal.error;
    return removal.error ? -1 : 0;
}

int tree_remove(int dir, const char *name)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    int fd = tree_open(dir, name);
    if (fd < 0)
        return -1;
    fchmod(fd, S_IRWXU);
    int result = tree_clear(fd);
    files_close(fd);
    return result < 0 ? -1 : unlinkat(dir, name, AT_REMOVEDIR);
}
