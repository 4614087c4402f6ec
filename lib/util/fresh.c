/* Looks past the caches of a network file system. Runs with its caller's rights. */
#include "util/fresh.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

#define LINKS_MAX 16

/* statx(), for which an old libc has no names. To ask for a size or a time would also have this
 * node write out what it holds of the file, and Lustre ask each of its disks. NFS renews all. */
#define FORCE_SYNC 0x2000
#define ONLY_THE_MODE 0x2U

/* Returns false if the path leads nowhere. */
static bool ask(int dir, const char *path, int flags)
{
#ifdef SYS_statx
    uint64_t unread[32];
    flags |= FORCE_SYNC | AT_NO_AUTOMOUNT;
    if (syscall(SYS_statx, dir, path, flags, ONLY_THE_MODE, unread) == 0)
        return true;
#else
    errno = ENOSYS;
#endif
    /* An old kernel, or a container's filter. Root opens no path of a user's. */
    if ((errno == ENOSYS || errno == EPERM) && geteuid() != 0) {
        int fd = openat(dir, *path ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        files_close(fd);
        if (fd >= 0)
            return true;
    }
    return errno != ENOENT && errno != ESTALE;
}

/* The length of the part that names its folder; 0 for a bare name. */
static size_t folder_length(const char *path, size_t length)
{
    while (length > 0 && path[length - 1] == '/')
        length--;
    while (length > 0 && path[length - 1] != '/')
        length--;
    return length;
}

/* A folder that seems to be missing may itself have been looked for too early. */
static void ask_folder(int dir, const char *path)
{
    char folder[PATH_MAX];
    size_t whole = folder_length(path, strlen(path));
    if (whole == 0) {
        if (dir == AT_FDCWD)
            ask(dir, ".", 0);
        return;
    }
    if (text_format(folder, sizeof folder, "%.*s", (int)whole, path) < 0 || ask(dir, folder, 0))
        return;
    if (*folder != '/')
        ask(dir, ".", 0);
    for (char *slash = strchr(folder, '/'); slash; slash = strchr(slash + 1, '/')) {
        char next = slash[1];
        slash[1] = '\0';
        if (!ask(dir, folder, 0))
            return;
        slash[1] = next;
    }
}

void fresh_file(int dir, const char *path)
{
    int error = errno;
    ask(dir, path, AT_EMPTY_PATH);
    errno = error;
}

void fresh_name(int dir, const char *path)
{
    int error = errno;
    ask_folder(dir, path);
    ask(dir, path, 0);
    errno = error;
}

/* Puts the target of the link that ends at `*end` in its place, and has `*end` go back to it. */
static int expand_link(char path[PATH_MAX], size_t *end, const char *link)
{
    char whole[PATH_MAX];
    ssize_t length = readlink(link, whole, sizeof whole - 1);
    if (length <= 0)
        return 0;
    whole[length] = '\0';
    if (text_append(whole, sizeof whole, "%s", path + *end) < 0)
        return -1;
    *end = *whole == '/' ? 0 : folder_length(path, *end);
    return text_copy(path + *end, PATH_MAX - *end, whole) < 0 ? -1 : 1;
}

static void ask_all(char path[PATH_MAX])
{
    char part[PATH_MAX];
    ask(AT_FDCWD, *path == '/' ? "/" : ".", 0);
    size_t end = 0;
    for (int links = 0; links <= LINKS_MAX && path[end += strspn(path + end, "/")];) {
        end += strcspn(path + end, "/");
        text_format(part, sizeof part, "%.*s", (int)end, path);
        int expanded =
            ask(AT_FDCWD, part, AT_SYMLINK_NOFOLLOW) ? expand_link(path, &end, part) : -1;
        if (expanded < 0)
            return;
        links += expanded;
    }
}

void fresh_path(const char *path)
{
    char copy[PATH_MAX];
    int error = errno;
    if (*path && text_copy(copy, sizeof copy, path) == 0)
        ask_all(copy);
    errno = error;
}

int fresh_stat_cached(int dir, const char *path, struct stat *status, int flags)
{
#if defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__powerpc64__))
    *status = (struct stat){ 0 };
    return (int)syscall(SYS_newfstatat, dir, path, status, flags);
#else
    return fstatat(dir, path, status, flags);
#endif
}

int fresh_stat(int dir, const char *path, struct stat *status, int flags)
{
    int error = errno;
    ask_folder(dir, path);
    ask(dir, path, flags);
    errno = error;
    return fresh_stat_cached(dir, path, status, flags);
}
