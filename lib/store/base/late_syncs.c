/* Puts off the syncs of a new folder. Runs as the job's user. */
#include "store/base/late_syncs.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>

#include "store/base/durable.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/text.h"

static _Atomic pthread_t allowed; /* the only thread that touches the rest; or 0 */
static struct {
    bool active;
    size_t count;
    int fds[32];
} late;

static bool is_allowed(void)
{
    return allowed == pthread_self();
}

void late_syncs_allow(void)
{
    allowed = pthread_self();
}

void late_syncs_note_new_folder(void)
{
    if (is_allowed())
        late.active = true;
}

static bool is_kept(const struct stat *file)
{
    for (size_t i = 0; i < late.count; i++) {
        struct stat kept;
        if (fstat(late.fds[i], &kept) == 0 && tree_is_same(&kept, file))
            return true;
    }
    return false;
}

/* Elsewhere, as on NFS, a full quota may show only in the sync, and other nodes may need it. */
bool late_syncs_take(int fd)
{
    struct stat file;
    if (!is_allowed() || !late.active || late.count == COUNT_OF(late.fds) || fstat(fd, &file) < 0 ||
        !durable_is_on_local_disk(fd))
        return false;
    if (is_kept(&file))
        return true;
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0)
        late.fds[late.count++] = copy;
    return copy >= 0;
}

int late_syncs_finish(void)
{
    int error = 0;
    allowed = 0;
    late.active = false;
    for (size_t i = 0; i < late.count; i++) {
        if (tree_sync(late.fds[i]) < 0)
            error = errno;
        files_close(late.fds[i]);
    }
    late.count = 0;
    errno = error;
    return error ? -1 : 0;
}
