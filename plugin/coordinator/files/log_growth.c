/* Follows the growth of the job's log, the only sign of life that some programs give. Runs as the
 * job's user. */
#include <sys/stat.h>
#include <unistd.h>

#include "coordinator/files/status_file.h"
#include "util/fresh.h"
#include "util/proc.h"

/* A longer gap between two looks means that the job was suspended. */
#define GAP_MAX (4 * STATUS_REFRESH)

/* The lead agent's are the script's; our own standard output is not. Returns -1 for no file. */
static off_t size_of(const char *descriptor)
{
    struct stat status;
    return fresh_stat(AT_FDCWD, process_path(getppid(), descriptor).text, &status, 0) == 0 &&
                   S_ISREG(status.st_mode)
               ? status.st_size
               : -1;
}

msec_t log_grown_at(msec_t now)
{
    static off_t known;
    static msec_t grown_at;
    static msec_t looked_at;
    off_t size = size_of("fd/1");
    if (size < 0)
        return 0;
    size += size_of("fd/2");
    if (!looked_at || size != known)
        grown_at = now;
    else if (now - looked_at > GAP_MAX)
        grown_at += now - looked_at;
    known = size;
    looked_at = now;
    return grown_at;
}
