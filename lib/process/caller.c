/* Tells root from those who only seem to be. May run as root, and opens nothing of a user's. */
#include "process/caller.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/files.h"

/* enroot's remap-root and Apptainer's --fakeroot map one user to 0. A container that is a machine
 * of its own maps a whole range, and its root is an admin like any other. */
static uid_t user_behind_root(void)
{
    char map[1024];
    if (files_read_start("/proc/self/uid_map", map, sizeof map) < 0)
        return 0;
    for (char *at = map;;) {
        unsigned long inside = strtoul(at, &at, 10);
        unsigned long outside = strtoul(at, &at, 10);
        unsigned long count = strtoul(at, &at, 10);
        if (inside == 0)
            return count == 1 ? (uid_t)outside : 0;
    }
}

uid_t caller_uid(void)
{
    return geteuid() != 0 ? geteuid() : user_behind_root();
}

bool caller_is_root(void)
{
    return caller_uid() == 0;
}

bool caller_must_avoid(const char *path)
{
    struct stat status;
    return caller_is_root() && lstat(path, &status) == 0 && status.st_uid != 0;
}
