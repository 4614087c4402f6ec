/* Marks a checkpoint as never to be pruned. Runs as the user, who need not own the folder. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "store/base/folder.h"
#include "store/base/tree.h"
#include "store/store.h"
#include "util/files.h"

static int mark(int checkpoint)
{
    int fd = openat(checkpoint, NAME_KEEP, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno != EEXIST)
        return -1;
    files_close(fd);
    return tree_sync(checkpoint);
}

int store_keep(const char *path, struct fault *fault)
{
    char real[PATH_MAX];
    char marker[PATH_MAX];
    if (!realpath(path, real) || files_join(marker, real, NAME_KEEP) < 0)
        return fault_errno(fault, "cannot keep %s", path);
    int checkpoint = tree_open(AT_FDCWD, real);
    if (name_to_step(name_last(real)) < 0 || (checkpoint < 0 && errno == ENOTDIR)) {
        files_close(checkpoint);
        return fault_set(fault, EINVAL,
                         "%s is not one of the checkpoints that autoresume prunes; name a folder "
                         "such as DIR/step-000000120",
                         path);
    }
    int result = checkpoint < 0 ? -1 : mark(checkpoint);
    files_close(checkpoint);
    if (result < 0)
        return folder_fault(fault, "cannot keep %s", path);
    /* Pruning looks again after moving a checkpoint, so one that is still here is safe. */
    if (!tree_has(AT_FDCWD, marker))
        return fault_set(fault, ENOENT,
                         "%s was being pruned just now; see whether it is still there", path);
    return 0;
}

bool store_keep_start(const char *from)
{
    char path[PATH_MAX];
    char manifest[PATH_MAX];
    struct fault ignored;
    if (!realpath(from, path))
        return false;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        if (name_to_step(slash + 1) >= 0 && files_join(manifest, path, NAME_MANIFEST) == 0 &&
            tree_has(AT_FDCWD, manifest))
            return store_keep(path, &ignored) == 0;
    }
    return false;
}
