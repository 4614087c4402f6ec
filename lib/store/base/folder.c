/* An open run's folder, and the parts of it that are ours. Runs as the job's user. */
#include "store/base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "store/base/late_syncs.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

bool folder_is_full(int error)
{
    return error == ENOSPC || error == EDQUOT;
}

bool folder_may_recover(int error)
{
    return folder_is_full(error) || error == EIO || error == ESTALE;
}

static const char *fix_for(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
        return "; free some space there, or use a folder on another file system";
    case EACCES:
    case EPERM:
        return "; correct the permissions, or use a folder of your own";
    case EROFS:
        return "; use a folder that this node can write to";
    case ENOTDIR:
        return "; move the file or link that is in the way, or use another folder";
    case ENAMETOOLONG:
        return "; use shorter names";
    case EIO:
    case ESTALE:
        return "; try again once the file system is well";
    default:
        return "";
    }
}

int folder_fault(struct fault *fault, const char *format, ...)
{
    int error = errno;
    char what[FAULT_MAX - 256]; /* a long path must not push out the cause */
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    return fault_set(fault, error, "%s: %s%s", what, strerror(error), fix_for(error));
}

static int open_top(const char *path)
{
    if (strlen(path) >= FOLDER_PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    fresh_path(path);
    return open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* A checkpoint is only as durable as the folders above it. */
static int make_level(const char *path)
{
    struct stat status;
    if (tree_stat(AT_FDCWD, path, &status, 0) == 0)
        return 0;
    if (mkdir(path, 0777) < 0)
        return errno == EEXIST ? 0 : -1;
    late_syncs_note_new_folder();
    char above[PATH_MAX];
    int parent = files_join(above, path, "..") < 0 ? -1 : open_top(above);
    int result = parent < 0 ? 0 : tree_sync(parent);
    files_close(parent);
    return result;
}

static int make_top(const char *path)
{
    int fd = open_top(path);
    if (fd >= 0 || errno != ENOENT || !*path)
        return fd;
    char level[PATH_MAX];
    text_copy(level, sizeof level, path);
    for (char *slash = strchr(level + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (make_level(level) < 0)
            return -1;
        *slash = '/';
    }
    return make_level(path) < 0 ? -1 : open_top(path);
}

static int make_below(int dir, const char *name)
{
    int fd = tree_open(dir, name);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    if ((mkdirat(dir, name, 0777) < 0 && errno != EEXIST) || tree_sync(dir) < 0)
        return -1;
    return tree_open(dir, name);
}

int folder_make(struct folder *folder, const char *path, struct fault *fault)
{
    *folder = (struct folder){ .path = path, .top = make_top(path), .own = -1 };
    if (folder->top < 0)
        return folder_fault(fault, "cannot make the checkpoint folder %s", path);
    folder->own = make_below(folder->top, NAME_OWN);
    if (folder->own >= 0)
        return 0;
    folder_close(folder);
    return folder_fault(fault, "cannot write to %s/" NAME_OWN, path);
}

int folder_read(struct folder *folder, const char *path, struct fault *fault)
{
    *folder = (struct folder){ .path = path, .top = open_top(path), .own = -1 };
    if (folder->top < 0)
        return errno == ENOENT ? 0 : folder_fault(fault, "cannot read the folder %s", path);
    folder->own = tree_open(folder->top, NAME_OWN);
    if (folder->own >= 0 || tree_is_absent(errno))
        return 1;
    folder_close(folder);
    return folder_fault(fault, "cannot read %s/" NAME_OWN, path);
}

void folder_close(struct folder *folder)
{
    files_close(folder->top);
    files_close(folder->own);
    folder->top = folder->own = -1;
}

bool folder_has_own(const char *dir, struct stat *status)
{
    char own[PATH_MAX];
    struct stat ignored;
    return *dir && files_join(own, dir, NAME_OWN) == 0 &&
           tree_stat(AT_FDCWD, own, status ? status : &ignored, AT_SYMLINK_NOFOLLOW) == 0;
}

int folder_part(const struct folder *folder, const char *part)
{
    if (folder->own >= 0)
        return tree_open(folder->own, part);
    errno = ENOENT;
    return -1;
}

int folder_make_part(const struct folder *folder, const char *part)
{
    int fd = make_below(folder->own, part);
    if (fd >= 0 || errno != ENOTDIR)
        return fd;
    if (renameat(folder->own, part, folder->own, name_unique(part).text) < 0)
        return -1;
    return make_below(folder->own, part);
}

int folder_open_part(const char *path, const char *part, bool make, struct fault *fault)
{
    struct folder folder;
    if (folder_read(&folder, path, fault) < 0)
        return -1;
    int fd = make && folder.own >= 0 ? folder_make_part(&folder, part) : folder_part(&folder, part);
    folder_close(&folder);
    return fd < 0 ? folder_fault(fault, "cannot open %s/" NAME_OWN "/%s", path, part) : fd;
}

int folder_open_in(const struct folder *folder, const char *part, const char *name)
{
    int dir = folder_part(folder, part);
    int fd = dir < 0 ? -1 : tree_open(dir, name);
    files_close(dir);
    return fd;
}

void folder_path(const char *dir, const char *part, const char *name, char path[PATH_MAX])
{
    files_join(path, dir, NAME_OWN);
    text_append(path, PATH_MAX, "/%s/%s", part, name);
}

/* A folder can change parents only if it is writable itself. */
static int move(int from, const char *name, int to, const char *new_name)
{
    if (tree_rename(from, name, to, new_name) == 0)
        return 0;
    if (errno != EACCES)
        return -1;
    struct stat status;
    int fd = tree_open(from, name);
    if (fd >= 0 && tree_stat(fd, "", &status, AT_EMPTY_PATH) == 0)
        fchmod(fd, (status.st_mode & ALLPERMS) | S_IWUSR);
    files_close(fd);
    return tree_rename(from, name, to, new_name);
}

int folder_trash(const struct folder *folder, int dir, const char *name)
{
    int trash = folder_make_part(folder, PART_TRASH);
    int result = trash < 0 ? -1 : move(dir, name, trash, name_unique(name).text);
    files_close(trash);
    if (result < 0 && folder_is_full(errno))
        return tree_remove(dir, name);
    return result < 0 && errno != ENOENT ? -1 : 0;
}

int folder_empty_trash(const struct folder *folder)
{
    int trash = folder_part(folder, PART_TRASH);
    if (trash < 0)
        return tree_is_absent(errno) ? 0 : -1;
    int result = tree_clear(trash) < 0 && errno != ENOTEMPTY ? -1 : 0;
    files_close(trash);
    return result;
}

int folder_set_aside(const struct folder *folder, const char *name, struct name *moved)
{
    *moved = name_unique(name);
    int aside = folder_make_part(folder, PART_ASIDE);
    int result = aside < 0 ? -1 : move(folder->top, name, aside, moved->text);
    /* The move stands either way, and the caller syncs the top. */
    if (result == 0)
        tree_sync(aside);
    files_close(aside);
    return result;
}
