/* The part of a run's folder that is one user's alone. Runs as that user. */
#include "store/private.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/folder.h"
#include "util/files.h"
#include "util/text.h"

#define PART_AGAIN "again"
#define LARGEST ((off_t)512 << 20) /* Slurm's own bound on max_script_size */

static struct name own_name(void)
{
    struct name name;
    text_format(name.text, sizeof name.text, "user-%u", geteuid());
    return name;
}

int private_path(const char *dir, const char *name, char path[PATH_MAX])
{
    return text_format(path, PATH_MAX, "%s/" NAME_OWN "/" PART_AGAIN "/%s%s%s", dir,
                       own_name().text, *name ? "/" : "", name);
}

/* Takes the descriptor of an open() that may have failed. `barred` are the bits that it may not
 * have. */
static int keep_if_own(int fd, mode_t kind, mode_t barred)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        files_close(fd);
        return -1;
    }
    if ((status.st_mode & S_IFMT) == kind && status.st_uid == geteuid() &&
        !(status.st_mode & barred))
        return fd;
    close(fd);
    errno = EPERM;
    return -1;
}

static int explain(const char *dir, const char *verb, struct fault *fault)
{
    char path[PATH_MAX];
    int error = errno;
    private_path(dir, "", path);
    errno = error;
    if (error == EPERM || error == ENOTDIR)
        return fault_set(fault, EPERM, "%s is not a folder of yours alone", path);
    return folder_fault(fault, "cannot %s %s", verb, path);
}

int private_open(const char *dir, struct fault *fault)
{
    int again = folder_open_part(dir, PART_AGAIN, false, fault);
    int part = again < 0 ? -1 : tree_open(again, own_name().text);
    files_close(again);
    part = keep_if_own(part, S_IFDIR, S_IWGRP | S_IWOTH);
    return part < 0 ? explain(dir, "read", fault) : part;
}

/* It is closed again after a chmod -R. A file that was opened up then stays untrusted. */
static int make_closed(int dir, const char *name)
{
    if (dir < 0 || (mkdirat(dir, name, S_IRWXU) < 0 && errno != EEXIST))
        return -1;
    int made = keep_if_own(tree_open(dir, name), S_IFDIR, 0);
    if (made >= 0)
        fchmod(made, S_IRWXU);
    return keep_if_own(made, S_IFDIR, S_IRWXG | S_IRWXO);
}

int private_make(const char *dir, struct fault *fault)
{
    struct folder folder;
    if (folder_make(&folder, dir, fault) < 0)
        return -1;
    int again = folder_make_part(&folder, PART_AGAIN);
    int part = make_closed(again, own_name().text);
    files_close(again);
    folder_close(&folder);
    return part < 0 ? explain(dir, "write to", fault) : part;
}

static int replace(int dir, const char *name, const char *text, bool durable)
{
    struct name draft = name_unique("draft");
    if (dir < 0 || tree_create(dir, draft.text, S_IRUSR | S_IWUSR, text, strlen(text), durable) < 0)
        return -1;
    return tree_put_in_place(dir, draft.text, name);
}

int private_write(int part, const char *name, const char *text, bool durable)
{
    char folder[NAME_MAX + 1];
    const char *slash = strchr(name, '/');
    if (!slash)
        return replace(part, name, text, durable);
    text_format(folder, sizeof folder, "%.*s", (int)(slash - name), name);
    int below = make_closed(part, folder);
    int result = replace(below, slash + 1, text, durable);
    files_close(below);
    return result;
}

int private_open_file(int part, const char *name, int flags)
{
    struct stat ignored;
    tree_stat(part, name, &ignored, AT_SYMLINK_NOFOLLOW); /* past NFS's cache of names */
    int fd = openat(part, name, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC,
                    S_IRUSR | S_IWUSR);
    if (fd < 0 && errno == ELOOP)
        errno = EPERM;
    return keep_if_own(fd, S_IFREG, S_IWGRP | S_IWOTH);
}

static char *read_all(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    errno = size > LARGEST ? EFBIG : errno;
    char *text = size < 0 || size > LARGEST ? NULL : calloc(1, (size_t)size + 1);
    errno = text ? EIO : errno;
    if (text && pread(fd, text, (size_t)size, 0) == size)
        return text;
    free(text);
    return NULL;
}

char *private_read(int part, const char *name)
{
    int fd = private_open_file(part, name, O_RDONLY);
    char *text = fd < 0 ? NULL : read_all(fd);
    files_close(fd);
    return text;
}
