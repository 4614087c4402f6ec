/* The index of a user's jobs and their folders. Runs as that user. */
#include "store/registry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/names.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/text.h"

#define PLACE ".local/state/autoresume/jobs"
#define FORGET_AFTER (90 * 24 * HOUR)

/* The home itself is never made: where it is not mounted, there is no registry. */
static int open_place(const char *home, bool make)
{
    char parts[] = PLACE;
    int dir = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (char *rest = parts, *part; dir >= 0 && (part = strsep(&rest, "/"));) {
        int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
        int next = openat(dir, part, flags);
        bool to_make = make && next < 0 && errno == ENOENT;
        if (to_make && (mkdirat(dir, part, 0700) == 0 || errno == EEXIST))
            next = openat(dir, part, flags);
        files_close(dir);
        dir = next;
    }
    return dir;
}

static int forget_if_old(void *context, int place, const char *name)
{
    struct stat status;
    (void)context;
    if (tree_stat(place, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISLNK(status.st_mode) &&
        status.st_mtime < (clock_wall() - FORGET_AFTER) / SECOND)
        unlinkat(place, name, 0);
    return 0;
}

int registry_add(const char *home, const char *cluster, int64_t job, const char *dir,
                 struct fault *fault)
{
    char name[NAME_MAX + 1];
    struct name draft = name_unique("new");
    text_format(name, sizeof name, "%" PRId64 "@%s", job, cluster);
    int place = open_place(home, true);
    int result = 0;
    if (place < 0 || symlinkat(dir, place, draft.text) < 0 ||
        renameat(place, draft.text, place, name) < 0)
        result = fault_errno(fault, "cannot write to %s/" PLACE, home);
    /* One job in a hundred does it, so that a large array does not read the folder for each task.
     */
    if (result == 0 && job % 100 == 0)
        tree_each(place, forget_if_old, NULL);
    files_close(place);
    return result;
}

struct listing {
    struct registry_entry *entries;
    size_t count;
    size_t room;
};

static bool read_entry(int place, const char *name, struct registry_entry *entry)
{
    char job[32];
    struct stat status;
    const char *at = strchr(name, '@');
    *entry = (struct registry_entry){ 0 };
    if (!at || text_format(job, sizeof job, "%.*s", (int)(at - name), name) < 0 ||
        text_to_number(job, UINT32_MAX, &entry->job) < 0)
        return false;
    if (text_copy(entry->cluster, sizeof entry->cluster, at + 1) < 0 ||
        tree_stat(place, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return false;
    entry->time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000000;
    return readlinkat(place, name, entry->dir, sizeof entry->dir - 1) > 0;
}

bool registry_has(const char *home, const char *cluster, int64_t job, const char *dir)
{
    char name[NAME_MAX + 1];
    struct registry_entry entry;
    text_format(name, sizeof name, "%" PRId64 "@%s", job, cluster);
    int place = open_place(home, false);
    bool has = place >= 0 && read_entry(place, name, &entry) && !strcmp(entry.dir, dir);
    files_close(place);
    return has;
}

static int add_entry(void *context, int place, const char *name)
{
    struct listing *listing = context;
    if (listing->count == listing->room) {
        size_t room = listing->room ? 2 * listing->room : 16;
        void *larger = realloc(listing->entries, room * sizeof *listing->entries);
        if (!larger)
            return -1;
        listing->entries = larger;
        listing->room = room;
    }
    listing->count += read_entry(place, name, &listing->entries[listing->count]);
    return 0;
}

static int newest_first(const void *left, const void *right)
{
    const struct registry_entry *a = left;
    const struct registry_entry *b = right;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    return (a->job < b->job) - (a->job > b->job);
}

int registry_list(const char *home, struct registry_entry **entries, size_t *count,
                  struct fault *fault)
{
    struct listing listing = { 0 };
    *entries = NULL;
    *count = 0;
    int place = open_place(home, false);
    if (place < 0 && tree_is_absent(errno))
        return 0;
    int result = place < 0 ? -1 : tree_each(place, add_entry, &listing);
    files_close(place);
    if (result < 0) {
        fault_errno(fault, "cannot read %s/" PLACE, home);
        free(listing.entries);
        return -1;
    }
    if (listing.count > 1)
        qsort(listing.entries, listing.count, sizeof *listing.entries, newest_first);
    *entries = listing.entries;
    *count = listing.count;
    return 0;
}
