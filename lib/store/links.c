/* Finds the links that lead to a folder's checkpoints. Runs as the user. */
#include "store/links.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/tree.h"
#include "util/files.h"
#include "util/text.h"

#define MOST_HOPS 40 /* as the kernel has it */

struct search {
    struct stat top;
    links_fn *found;
    void *context;
    char path[PATH_MAX];
    int64_t holder;
    int hops;
};

/* The step, if `name` in `dir` is the place of one of the checkpoints; else -1. */
static int64_t step_at(const struct search *search, int dir, const char *name)
{
    struct stat status;
    int64_t step = name_to_step(name);
    bool in_top = step >= 0 && tree_stat(dir, "", &status, AT_EMPTY_PATH) == 0 &&
                  tree_is_same(&status, &search->top);
    return in_top ? step : -1;
}

/* Goes to `name` as the kernel would, but one name at a time: realpath() would miss a checkpoint
 * that a link only passes through. Returns where it has got to, or -1. */
static int follow(struct search *search, int dir, const char *name)
{
    char target[PATH_MAX];
    int64_t step = step_at(search, dir, name);
    if (step >= 0 && step != search->holder)
        search->found(search->context, search->path, search->holder, step);
    ssize_t length = readlinkat(dir, name, target, sizeof target - 1);
    if (length < 0)
        return errno == EINVAL ? openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (++search->hops > MOST_HOPS) {
        errno = ELOOP;
        return -1;
    }
    target[length] = '\0';
    int at = openat(dir, target[0] == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    for (char *rest = target, *part; at >= 0 && (part = strtok_r(rest, "/", &rest));) {
        int next = follow(search, at, part);
        files_close(at);
        at = next;
    }
    return at;
}

/* What is gone, or shut to the user, holds no link of theirs. */
static int unless_out_of_reach(void)
{
    return tree_is_absent(errno) || errno == EACCES ? 0 : -1;
}

static int search_link(struct search *search, int dir, const char *name)
{
    search->hops = 0;
    int end = follow(search, dir, name);
    files_close(end);
    return end < 0 ? unless_out_of_reach() : 0;
}

static bool is_being_deleted(const char *path)
{
    return text_ends_with(path, "/" NAME_OWN "/" PART_TRASH) ||
           text_ends_with(path, "/" NAME_OWN "/" PART_PRUNING);
}

static int search_folder(struct search *search, int dir, const char *name, bool deep);

/* By readdir's types, since a run's folder may hold millions of files. */
static int search_entry(struct search *search, const struct tree_list *entry, bool deep)
{
    struct stat status = { .st_mode = DTTOIF(entry->type) };
    if (entry->type == DT_UNKNOWN &&
        tree_stat(entry->dir, entry->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return unless_out_of_reach();
    if (S_ISLNK(status.st_mode))
        return search_link(search, entry->dir, entry->name);
    if (!S_ISDIR(status.st_mode) || !deep || is_being_deleted(search->path))
        return 0;
    int64_t outer = search->holder;
    if (outer < 0)
        search->holder = step_at(search, entry->dir, entry->name);
    int result = search_folder(search, entry->dir, entry->name, true);
    search->holder = outer;
    return result;
}

static int search_folder(struct search *search, int dir, const char *name, bool deep)
{
    struct tree_list list = tree_list(tree_open(dir, name));
    size_t length = strlen(search->path);
    int result = 0;
    while (result == 0 && tree_next(&list)) {
        text_append(search->path, sizeof search->path, "/%s", list.name);
        result = search_entry(search, &list, deep);
        if (result == 0)
            search->path[length] = '\0';
    }
    return tree_end(&list) < 0 ? unless_out_of_reach() : result;
}

/* The folder above, or "" for the root. */
static void go_up(char path[PATH_MAX])
{
    char *slash = strrchr(path, '/');
    *(slash ? slash : path) = '\0';
}

static int search_path(struct search *search, const char *path, bool deep)
{
    text_copy(search->path, sizeof search->path, path);
    return search_folder(search, AT_FDCWD, *path ? path : "/", deep);
}

int links_search(const struct folder *folder, links_fn *found, void *context, struct fault *fault)
{
    struct search search = { .found = found, .context = context, .holder = -1 };
    char run[PATH_MAX];
    char above[PATH_MAX];
    if (tree_stat(folder->top, "", &search.top, AT_EMPTY_PATH) < 0 ||
        !realpath(folder->path, above))
        return folder_fault(fault, "cannot read the folder %s", folder->path);
    do {
        text_copy(run, sizeof run, above);
        go_up(above);
    } while (folder_has_own(above, NULL));
    if (search_path(&search, run, true) < 0)
        return folder_fault(fault, "cannot look for links at %s", search.path);
    /* What is wrong with others' files beside the run must not keep its disk full. */
    search_path(&search, above, false);
    return 0;
}
