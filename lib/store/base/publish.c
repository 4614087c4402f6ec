/* Turns a filled folder into a checkpoint. Runs as the job's user. */
#include "store/base/publish.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "store/base/durable.h"
#include "util/files.h"
#include "util/fresh.h"

#define NEW_LATEST "latest.new"

/* A copy of an old checkpoint brings that one's mode and our files along. */
static int drop_copied(int save, const char *name)
{
    struct stat status;
    if (tree_stat(save, "", &status, AT_EMPTY_PATH) == 0 && !(status.st_mode & S_IWUSR))
        fchmod(save, (status.st_mode & ALLPERMS) | S_IWUSR);
    return unlinkat(save, name, 0) < 0 && errno != ENOENT ? -1 : 0;
}

static int prepare(int save, int witness, int64_t step, struct tree_walk *walk, struct fault *fault)
{
    if (drop_copied(save, NAME_MANIFEST) < 0 || drop_copied(save, NAME_KEEP) < 0)
        return fault_set(fault, errno,
                         "the save of step %" PRId64 " holds " NAME_MANIFEST " or " NAME_KEEP
                         ", which cannot be removed (%s); those names are ours, so use others",
                         step, strerror(errno));
    if (durable_tree(save, witness, walk) < 0)
        return folder_fault(fault, "cannot make the save of step %" PRId64 " durable, at ./%s",
                            step, walk->path);
    if (walk->files == 0)
        return fault_set(fault, ENODATA,
                         "the save of step %" PRId64 " is empty; write the checkpoint's files "
                         "into the folder that you were given for it",
                         step);
    return 0;
}

int publish_prepare(int dir, const char *name, int witness, int64_t step, struct tree_walk *walk,
                    struct fault *fault)
{
    if (step < 0)
        return fault_set(fault, EINVAL, "step %" PRId64 " is negative; count from 0", step);
    int save = tree_open(dir, name);
    if (save < 0 && tree_is_absent(errno))
        return fault_set(fault, ENOENT,
                         "the folder for step %" PRId64 " was removed or replaced during the "
                         "save; write into it, and leave the folder itself in place",
                         step);
    if (save < 0)
        return folder_fault(fault, "cannot open the save of step %" PRId64, step);
    if (prepare(save, witness, step, walk, fault) == 0)
        return save;
    files_close(save);
    return -1;
}

int64_t publish_read_latest(const struct folder *folder)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder->top, NAME_LATEST, target, sizeof target - 1);
    if (length <= 0)
        return -1;
    target[length - (target[length - 1] == '/')] = '\0';
    const char *name = name_last(target);
    if (name == target)
        return name_to_step(name);

    /* A longer path counts if it leads to the same place. */
    struct stat theirs;
    struct stat ours;
    bool same = tree_stat(folder->top, target, &theirs, 0) == 0 &&
                tree_stat(folder->top, name, &ours, 0) == 0 && tree_is_same(&theirs, &ours);
    return same ? name_to_step(name) : -1;
}

/* A file server that has crashed in between says EEXIST of the link that it has made. */
static int make_link(int dir, const char *name, const char *target)
{
    unlinkat(dir, name, 0);
    if (symlinkat(target, dir, name) == 0)
        return 0;
    if (errno != EEXIST)
        return -1;
    fresh_file(dir, "");
    unlinkat(dir, name, 0);
    return symlinkat(target, dir, name);
}

void publish_set_latest(const struct folder *folder, int64_t step)
{
    struct stat status;
    bool exists = tree_stat(folder->top, NAME_LATEST, &status, AT_SYMLINK_NOFOLLOW) == 0;
    bool may_replace = exists ? S_ISLNK(status.st_mode) : errno == ENOENT;
    if (!may_replace || (step >= 0 && publish_read_latest(folder) == step))
        return;
    /* No link is better than one that names an older checkpoint. */
    if (step < 0 || make_link(folder->own, NEW_LATEST, name_of_step(step).text) < 0 ||
        tree_rename(folder->own, NEW_LATEST, folder->top, NAME_LATEST) < 0)
        unlinkat(folder->top, NAME_LATEST, 0);
    tree_sync(folder->top);
}

/* If this fails too, what stays in place is a whole checkpoint all the same. */
static void move_back(int from, const char *name, int to, const char *old_name)
{
    int error = errno;
    (void)renameat(from, name, to, old_name);
    errno = error;
}

static int move_durably(int from, const char *name, int to, const char *new_name)
{
    if (tree_rename(from, name, to, new_name) < 0)
        return -1;
    if (tree_sync(to) == 0)
        return 0;
    move_back(to, new_name, from, name);
    return -1;
}

static int inherit_keep(const struct folder *folder, int ready, const char *name)
{
    int old = tree_open(folder->top, name);
    bool kept = old >= 0 && tree_has(old, NAME_KEEP);
    files_close(old);
    if (!kept)
        return 0;
    int new = tree_open(ready, name);
    int result = new < 0 || tree_write(new, NAME_KEEP, "", 0, false) < 0 ? -1 : tree_sync(new);
    files_close(new);
    return result;
}

/* Between the two renames the step has no folder at the top, and readers find it in `ready`. */
static int swap_in(const struct folder *folder, int ready, const char *name, struct name *replaced)
{
    bool taken = tree_has(folder->top, name);
    if (taken &&
        (inherit_keep(folder, ready, name) < 0 || folder_set_aside(folder, name, replaced) < 0))
        return -1;
    if (move_durably(ready, name, folder->top, name) == 0)
        return 0;
    int error = errno;
    int aside = taken ? folder_part(folder, PART_ASIDE) : -1;
    if (aside >= 0)
        move_back(aside, replaced->text, folder->top, name);
    files_close(aside);
    errno = error;
    return -1;
}

static int replace(const struct folder *folder, int dir, const char *name, const char *final,
                   struct name *replaced)
{
    int ready = folder_make_part(folder, PART_READY);
    int result = ready < 0 ? -1 : move_durably(dir, name, ready, final);
    if (result == 0 && swap_in(folder, ready, final, replaced) < 0) {
        move_back(ready, final, dir, name);
        result = -1;
    }
    files_close(ready);
    return result;
}

int publish_save(const struct folder *folder, int dir, const char *name, int64_t step,
                 struct name *replaced, struct fault *fault)
{
    struct name final = name_of_step(step);
    replaced->text[0] = '\0';
    int result = tree_has(folder->top, final.text)
                     ? replace(folder, dir, name, final.text, replaced)
                     : move_durably(dir, name, folder->top, final.text);
    if (result < 0)
        return folder_fault(fault, "cannot put %s into %s", final.text, folder->path);
    publish_set_latest(folder, step);
    return 0;
}

static int find_step(void *context, int dir, const char *name)
{
    int64_t *step = context;
    struct stat status;
    *step = name_to_step(name);
    if (*step < 0)
        return 0;
    if (tree_stat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? 0 : -1;
    return S_ISDIR(status.st_mode);
}

int publish_pending(const struct folder *folder, int64_t *step)
{
    int ready = folder_part(folder, PART_READY);
    if (ready < 0)
        return tree_is_absent(errno) ? 0 : -1;
    int found = tree_each(ready, find_step, step);
    files_close(ready);
    return found;
}

int publish_finish(const struct folder *folder, struct name *replaced, struct fault *fault)
{
    int64_t step = -1;
    int found = 0;
    replaced->text[0] = '\0';
    while ((found = publish_pending(folder, &step)) > 0) {
        int ready = folder_part(folder, PART_READY);
        found = ready < 0 ? -1 : swap_in(folder, ready, name_of_step(step).text, replaced);
        files_close(ready);
        if (found < 0)
            break;
        publish_set_latest(folder, step);
    }
    return found < 0 ? folder_fault(fault, "cannot finish the last commit in %s", folder->path) : 0;
}
