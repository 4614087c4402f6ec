/* Taps the calls that change files. */
#include "tap.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/types.h>
#include <unistd.h>

#include "util/text.h"

#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__);                                                               \
    type __wrap_##name(__VA_ARGS__)

struct tap tap;
struct tally *tally;

void tap_reset(void)
{
    if (!tally)
        tally =
            mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED)
        abort();
    tally->fsyncs = tally->syncfses = 0;
    tap = (struct tap){ 0 };
}

static bool struck(void)
{
    if (tap.replays || tap.countdown <= 0 || --tap.countdown > 0)
        return false;
    if (!tap.error)
        raise(SIGKILL);
    errno = tap.error;
    return true;
}

static bool is_replayed(void)
{
    return tap.replays && tap.countdown > 0 && --tap.countdown == 0;
}

static bool is_bad(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!tap.bad_file || readlink(link, path, sizeof path - 1) < 0 ||
        !text_ends_with(path, tap.bad_file))
        return false;
    errno = EIO;
    return true;
}

static bool link_refused(void)
{
    if (tap.no_links)
        errno = EPERM;
    return tap.no_links || struck();
}

WRAP(int, fsync, int fd)
{
    tally->fsyncs++;
    if (struck() || is_bad(fd))
        return -1;
    return tap.no_sync ? 0 : __real_fsync(fd);
}

WRAP(int, syncfs, int fd)
{
    tally->syncfses++;
    errno = tap.syncfs_error;
    if (tap.syncfs_error || struck())
        return -1;
    return tap.no_sync ? 0 : __real_syncfs(fd);
}

/* Only a call that waits reports an error. */
WRAP(int, sync_file_range, int fd, off_t offset, off_t size, unsigned flags)
{
    if ((flags & SYNC_FILE_RANGE_WAIT_BEFORE) && is_bad(fd))
        return -1;
    return tap.no_sync ? 0 : __real_sync_file_range(fd, offset, size, flags);
}

WRAP(ssize_t, pread64, int fd, void *data, size_t size, off_t offset)
{
    return is_bad(fd) ? -1 : __real_pread64(fd, data, size, offset);
}

WRAP(int, renameat, int from, const char *name, int to, const char *new_name)
{
    if (tap.before_rename)
        tap.before_rename(name);
    if (is_replayed())
        __real_renameat(from, name, to, new_name);
    return struck() ? -1 : __real_renameat(from, name, to, new_name);
}

WRAP(int, unlinkat, int dir, const char *name, int flags)
{
    if (is_replayed())
        __real_unlinkat(dir, name, flags);
    return struck() ? -1 : __real_unlinkat(dir, name, flags);
}

WRAP(int, mkdirat, int dir, const char *name, mode_t mode)
{
    if (is_replayed())
        __real_mkdirat(dir, name, mode);
    return struck() ? -1 : __real_mkdirat(dir, name, mode);
}

WRAP(int, symlinkat, const char *target, int dir, const char *name)
{
    if (is_replayed())
        __real_symlinkat(target, dir, name);
    return link_refused() ? -1 : __real_symlinkat(target, dir, name);
}

WRAP(int, linkat, int from, const char *name, int to, const char *new_name, int flags)
{
    return link_refused() ? -1 : __real_linkat(from, name, to, new_name, flags);
}

WRAP(ssize_t, write, int fd, const void *data, size_t size)
{
    return struck() ? -1 : __real_write(fd, data, size);
}
