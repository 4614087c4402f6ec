/* Small file operations that every part needs. */
#include "util/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/text.h"

int files_join(char out[PATH_MAX], const char *dir, const char *name)
{
    return text_format(out, PATH_MAX, "%s%s%s", dir, text_ends_with(dir, "/") ? "" : "/", name);
}

int files_beside(char out[PATH_MAX], const char *path, const char *name)
{
    const char *slash = strrchr(path, '/');
    return text_format(out, PATH_MAX, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

void files_tidy(char *path, bool fold)
{
    char *out = path;
    for (const char *at = path; *(at += strspn(at, "/"));) {
        size_t length = strcspn(at, "/");
        if (fold && length == 2 && !strncmp(at, "..", 2)) {
            out = out > path ? memrchr(path, '/', (size_t)(out - path)) : path;
        } else if (length != 1 || *at != '.') {
            *out++ = '/';
            memmove(out, at, length);
            out += length;
        }
        at += length;
    }
    if (out == path)
        *out++ = '/';
    *out = '\0';
}

bool files_is_within(const char *path, const char *dir)
{
    size_t length = strcmp(dir, "/") ? strlen(dir) : 0;
    return !strncmp(path, dir, length) && (!path[length] || path[length] == '/');
}

bool files_search(const char *folders, const char *name, bool (*fits)(const char *path),
                  char out[PATH_MAX])
{
    for (const char *at = folders; at && *at; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        if (text_format(out, PATH_MAX, "%.*s/%s", length, at, name) == 0 && fits(out))
            return true;
        at += length;
    }
    return false;
}

bool files_are_same(const char *one, const char *other)
{
    struct stat a;
    struct stat b;
    if (stat(one, &a) < 0 || stat(other, &b) < 0)
        return false;
    return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

int files_write_all(int fd, const void *data, size_t size)
{
    const char *at = data;
    while (size > 0) {
        ssize_t written = write(fd, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return -1;
        at += written;
        size -= (size_t)written;
    }
    return 0;
}

int files_read_start(const char *path, char *out, size_t size)
{
    /* O_NONBLOCK: a FIFO under that name must not hang us. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -1;
    size_t used = 0;
    ssize_t got = 0;
    while (used < size - 1 && (got = read(fd, out + used, size - 1 - used)) > 0)
        used += (size_t)got;
    files_close(fd);
    out[used] = '\0';
    return got < 0 ? -1 : (int)used;
}

char *files_read_whole(const char *path, size_t most)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || (size_t)status.st_size > most)
        return NULL;
    char *text = malloc((size_t)status.st_size + 1);
    if (text && files_read_start(path, text, (size_t)status.st_size + 1) == status.st_size)
        return text;
    free(text);
    return NULL;
}

bool files_hold(const char *path, const char *text)
{
    char *found = files_read_whole(path, strlen(text));
    bool same = found && !strcmp(found, text);
    free(found);
    return same;
}

void files_close(int fd)
{
    int error = errno;
    if (fd >= 0)
        close(fd);
    errno = error;
}

int64_t files_stamp(const struct stat *status)
{
    const struct timespec *time = &status->st_mtim;
    return time->tv_sec < 0
               ? 0
               : clock_earlier(time->tv_sec, INT64_MAX / NANOSECONDS - 1) * NANOSECONDS +
                     time->tv_nsec;
}
