/* Gets a save's files onto stable storage. Runs as the job's user.
 *
 * syncfs() writes any number of files for the price of one, but reports a write error of any file
 * on that file system. So its failure is no verdict on a save: only the save's own files give one.
 */
#include "store/base/durable.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

/* syncfs() also waits for whatever others have written. Syncing few files one by one is quicker
 * than that, unless there is little of it. */
#define FEW_FILES 32
#define LITTLE_KB ((int64_t)32 * 1024)

#ifndef XFS_SUPER_MAGIC /* before Linux 5.0 */
#define XFS_SUPER_MAGIC 0x58465342
#endif

static int start_writing(int fd)
{
    sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    return 0;
}

/* Reports the file's own write error as fsync() would, and spares the device another flush. */
static int check_written(int fd)
{
    return sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE);
}

static int stop_at_many(void *context, const char *path, int64_t size)
{
    (void)path;
    (void)size;
    const struct tree_walk *walk = context;
    return walk->files > FEW_FILES;
}

/* Elsewhere, as on FUSE and on file systems of several hosts, it may not reach the server. */
static bool syncfs_equals_fsync(int dir)
{
    struct statfs system;
    if (fstatfs(dir, &system) < 0)
        return false;
    uint32_t type = (uint32_t)system.f_type;
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

/* In kilobytes, over all of this host's file systems. */
static int64_t unwritten(void)
{
    static const char *const rows[] = { "\nDirty:", "\nWriteback:" };
    char text[4096] = "";
    int64_t sum = 0;
    files_read_start("/proc/meminfo", text, sizeof text);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *row = strstr(text, rows[i]);
        if (!row)
            return INT64_MAX;
        sum += strtoll(row + strlen(rows[i]), NULL, 10);
    }
    return sum;
}

int durable_tree(int dir, struct tree_walk *walk)
{
    struct tree_walk glance = { .settle = start_writing,
                                .visit = stop_at_many,
                                .context = &glance };
    bool many = tree_walk(dir, &glance) > 0;
    bool together = many || unwritten() < glance.bytes / 1024 + LITTLE_KB;
    bool written = together && syncfs_equals_fsync(dir) && syncfs(dir) == 0;
    walk->settle = written ? check_written : tree_sync;
    return tree_walk(dir, walk);
}

int durable_host(const char *path)
{
    int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return -1;
    struct tree_walk walk = { .settle = tree_sync };
    int result = syncfs(dir) == 0 ? 0 : tree_walk(dir, &walk);
    files_close(dir);
    return result;
}
