#include "cli/lookup/below.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "cli/base/command.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "util/files.h"

static int is_visible(const struct dirent *entry)
{
    return *entry->d_name != '.';
}

int below_each(const char *dir, below_visit *visit, void *context)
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
