/* The folder that `prune` or `verify` is about. Runs as the user. */
#include "cli/checkpoints/target.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/lookup/locate.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "util/files.h"

int target_find(const char *name, char dir[PATH_MAX])
{
    struct located run;
    struct fault fault;
    bool is_job = access(name, F_OK) < 0 && locate_is_job(name);
    if (is_job && locate_run(name, &run, &fault) < 0)
        return locate_complain(&fault);
    const char *path = is_job ? run.dir : name;
    int fd = realpath(path, dir) ? tree_open(AT_FDCWD, dir) : -1;
    files_close(fd);
    if (fd >= 0)
        return STATUS_OK;
    return COMPLAIN(tree_is_absent(errno) ? STATUS_NO : STATUS_TROUBLE,
                    "cannot read %s: %s; give the run's --ckpt-dir", path, strerror(errno));
}

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

int target_each_below(const char *dir, target_visit *visit, void *context)
{
    struct dirent **entries;
    int count = scandir(dir, &entries, is_visible, versionsort);
    if (count < 0)
        return COMPLAIN(STATUS_TROUBLE, "cannot read %s: %s", dir, strerror(errno));
    int worst = STATUS_OK;
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        int fd = files_join(path, dir, entries[i]->d_name) < 0 ? -1 : tree_open(AT_FDCWD, path);
        if (fd >= 0 && tree_has(fd, NAME_OWN))
            worst = status_worse(worst, visit(context, path));
        files_close(fd);
        free(entries[i]);
    }
    free(entries);
    return worst;
}
