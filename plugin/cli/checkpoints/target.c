/* The folder that `prune` or `verify` is about. Runs as the user. */
#include "cli/checkpoints/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/lookup/locate.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/fresh.h"

int target_find(const char *name, char dir[PATH_MAX])
{
    struct located run;
    struct fault fault;
    bool is_job = access(name, F_OK) < 0 && locate_is_job(name);
    if (is_job && locate_run(name, &run, &fault) < 0)
        return locate_complain(&fault);
    const char *path = is_job ? run.dir : name;
    fresh_path(path);
    int fd = realpath(path, dir) ? tree_open(AT_FDCWD, dir) : -1;
    files_close(fd);
    if (fd >= 0)
        return STATUS_OK;
    return COMPLAIN(tree_is_absent(errno) ? STATUS_NO : STATUS_TROUBLE,
                    "cannot read %s: %s; give the run's --ckpt-dir", path, strerror(errno));
}
