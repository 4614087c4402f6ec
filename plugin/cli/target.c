/* The folder that `prune` or `verify` is about. Runs as the user. */
#include "cli/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "cli/runs/locate.h"
#include "store/base/names.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

int target_find(const char *name, char dir[PATH_MAX])
{
    struct located run;
    struct fault fault;
    bool is_job = access(name, F_OK) < 0 && locate_is_job(name);
    if (is_job && locate_run(name, &run, &fault) < 0) {
        int status = locate_status(errno);
        say("%s", fault.text);
        return status;
    }
    const char *path = is_job ? run.dir : name;
    int fd = realpath(path, dir) ? tree_open(AT_FDCWD, dir) : -1;
    files_close(fd);
    if (fd >= 0)
        return STATUS_OK;
    int status = tree_is_absent(errno) ? STATUS_NO : STATUS_TROUBLE;
    say("cannot read %s: %s; give the run's --ckpt-dir", path, strerror(errno));
    return status;
}

struct others {
    int64_t count;
    char first[NAME_MAX + 1];
};

static int count_run(void *context, int dir, const char *name)
{
    struct others *others = context;
    int fd = tree_open(dir, name);
    if (fd >= 0 && tree_has(fd, NAME_OWN) && (!others->count++ || strcmp(name, others->first) < 0))
        text_copy(others->first, sizeof others->first, name);
    files_close(fd);
    return 0;
}

void target_say_others(const char *dir, const char *command)
{
    struct others others = { 0 };
    int fd = tree_open(AT_FDCWD, dir);
    if (fd >= 0)
        tree_each(fd, count_run, &others);
    files_close(fd);
    if (others.count > 0)
        say("a stage or run in a folder of its own is left out (%lld here); %s each by itself, as "
            "in: autoresume %s %s/%s",
            (long long)others.count, command, command, dir, others.first);
}
