/* Runs as the job's user. */
#include "coordinator/files/room.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "process/child.h"
#include "store/base/folder.h"
#include "store/base/tree.h"
#include "util/text.h"

/* It knows how to ask each kind of file system, and an NFS server's rquotad. */
#define QUOTA "/usr/bin/quota"
#define QUOTA_PATIENCE (3 * SECOND)
#define TRIAL_BYTES (1 << 20) /* NFS refuses a write whole, and its largest is this */

struct reading {
    gid_t group;  /* the folder's */
    bool applies; /* the table that is being read */
    int64_t room;
};

int64_t room_on_disk(const char *dir)
{
    struct statvfs disk;
    int64_t room = 0;
    if (statvfs(dir, &disk) < 0 || disk.f_blocks == 0 ||
        __builtin_mul_overflow(disk.f_bavail, disk.f_frsize, &room))
        return INT64_MAX;
    return room;
}

static void take_limit(struct reading *reading, int64_t limit_kb, int64_t used_kb)
{
    int64_t left_kb = limit_kb > used_kb ? limit_kb - used_kb : 0;
    if (limit_kb > 0 && used_kb >= 0 && left_kb < reading->room / 1024)
        reading->room = left_kb * 1024;
}

/* A table begins "Disk quotas for group ada (gid 2000):". A row is a file system, the kilobytes
 * used, with a star if they are too many, and the soft and the hard limit. */
static bool take_line(void *context, char *line)
{
    struct reading *reading = context;
    const char *group = strstr(line, "(gid ");
    if (text_starts_with(line, "Disk quotas")) {
        reading->applies = !group || strtoul(group + strlen("(gid "), NULL, 10) == reading->group;
        return false;
    }
    char *at = line + strspn(line, " ");
    at += strcspn(at, " ");
    int64_t used_kb = strtoll(at, &at, 10);
    at += *at == '*';
    for (int limits = 0; limits < 2 && reading->applies; limits++)
        take_limit(reading, strtoll(at, &at, 10), used_kb);
    return false;
}

/* Cuts a real path back to where its file system is mounted. */
static void find_mount(char *path, dev_t device)
{
    struct stat above;
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        if (stat(*path ? path : "/", &above) < 0 || above.st_dev != device) {
            *slash = '/';
            return;
        }
    }
    text_copy(path, PATH_MAX, "/");
}

int64_t room_in_quota(const char *dir)
{
    static atomic_bool has_none; /* or does not answer, so that it is not worth asking again */
    char mount[PATH_MAX];
    struct stat status;
    if (has_none || !realpath(dir, mount) || stat(mount, &status) < 0)
        return INT64_MAX;
    find_mount(mount, status.st_dev);
    struct reading reading = { .group = status.st_gid, .room = INT64_MAX };
    char *const arguments[] = {
        QUOTA, "--user", "--group", "--no-wrap", "--filesystem-list", mount, NULL,
    };
    child_run(arguments, (char *const[]){ "LC_ALL=C", NULL }, QUOTA_PATIENCE, take_line, &reading);
    has_none = reading.room == INT64_MAX;
    return reading.room;
}

int room_try(const char *dir)
{
    struct folder folder;
    struct fault ignored;
    struct name name = name_unique("trial");
    char *data = malloc(TRIAL_BYTES);
    int error = 0;
    if (folder_read(&folder, dir, &ignored) > 0 && folder.own >= 0 && data) {
        memset(data, '\n', TRIAL_BYTES); /* zeros may be stored as a hole */
        error = tree_write(folder.own, name.text, data, TRIAL_BYTES, true) < 0 ? errno : 0;
        tree_unlink(folder.own, name.text);
    }
    folder_close(&folder);
    free(data);
    return folder_is_full(error) ? error : 0;
}

void room_tell_of_none(const char *dir, int error, sayer *tell)
{
    tell("WARNING: there was no room for a save in %s (%s); %s", dir, strerror(error),
         error == EDQUOT ? "delete some of your files on that file system, or have your quota "
                           "raised. df may not show a quota"
                         : "free some space there, or use a folder on another file system");
}
