/* Gets a save's files onto stable storage. Runs as the job's user.
 *
 * syncfs() writes any number of files for the price of one, but reports a write error of any file
 * on that file system. So its failure is no verdict on a save: only the save's own files give one.
 *
 * On NFS a full quota shows only as the data is written out. Many programs do not look at what
 * close() returns, and no host but the writer's ever learns of it.
 */
#include "store/base/durable.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/clock.h"
#include "util/files.h"
#include "util/text.h"

/* syncfs() also waits for whatever others have written. Syncing few files one by one is quicker
 * than that, unless there is little of it. */
#define FEW_FILES 32
#define LITTLE_KB ((int64_t)32 * 1024)

#define SERVER_RESTART_LEAST SECOND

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

static uint32_t type_of(int dir)
{
    struct statfs system;
    return fstatfs(dir, &system) < 0 ? 0 : (uint32_t)system.f_type;
}

/* Elsewhere, as on FUSE and on file systems of several hosts, it may not reach the server. */
static bool syncfs_equals_fsync(uint32_t type)
{
    return type == EXT4_SUPER_MAGIC || type == XFS_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC;
}

bool durable_is_on_local_disk(int fd)
{
    return syncfs_equals_fsync(type_of(fd));
}

/* Since Linux 5.8. */
static bool syncfs_reports_errors(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "5.8") >= 0;
}

int durable_witness(const char *path)
{
    int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir >= 0 && type_of(dir) == NFS_SUPER_MAGIC && syncfs_reports_errors())
        return dir;
    files_close(dir);
    return -1;
}

bool durable_fails_late(const char *path)
{
    struct statfs system;
    return statfs(path, &system) == 0 && (uint32_t)system.f_type == NFS_SUPER_MAGIC;
}

/* Whether all that this host has written is on the server's disk, with no error since the witness
 * last looked. What a restarted server has lost, syncfs() only marks to be written again. So there
 * is a second, which must be too quick to have met a restart itself. */
static bool nfs_is_written(int dir, int witness)
{
    struct stat ours;
    struct stat theirs;
    if (witness < 0 || tree_stat(dir, "", &ours, AT_EMPTY_PATH) < 0 ||
        tree_stat(witness, "", &theirs, AT_EMPTY_PATH) < 0 || ours.st_dev != theirs.st_dev ||
        syncfs(witness) < 0)
        return false;
    msec_t began = clock_now();
    return syncfs(witness) == 0 && clock_now() < began + SERVER_RESTART_LEAST;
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

int durable_tree(int dir, int witness, struct tree_walk *walk)
{
    uint32_t type = type_of(dir);
    bool is_nfs = type == NFS_SUPER_MAGIC;
    struct tree_walk glance = { .settle = is_nfs ? NULL : start_writing,
                                .visit = stop_at_many,
                                .context = &glance };
    bool many = tree_walk(dir, &glance) > 0;
    /* Asking for a size takes one call to the server, and opening the file two. */
    bool is_on_server = is_nfs && many && nfs_is_written(dir, witness);
    bool together = many || unwritten() < glance.bytes / 1024 + LITTLE_KB;
    bool written = together && syncfs_equals_fsync(type) && syncfs(dir) == 0;
    walk->settle = is_on_server ? NULL : written ? check_written : tree_sync;
    return tree_walk(dir, walk);
}

int durable_host(const char *path, int witness)
{
    int dir = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return -1;
    struct tree_walk walk = { .settle = tree_sync };
    bool written =
        type_of(dir) == NFS_SUPER_MAGIC ? nfs_is_written(dir, witness) : syncfs(dir) == 0;
    int result = written ? 0 : tree_walk(dir, &walk);
    files_close(dir);
    return result;
}
