/* Makes and drops the spare. Runs as the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "coordinator/files/room.h"
#include "coordinator/files/spare_parts.h"
#include "store/base/folder.h"
#include "util/files.h"
#include "util/text.h"

#define DRAFT "draft"
#define OUTDATED "outdated"
#define SOURCE "source"
#define PIECE (64 << 20)
#define ROOM_IN_SAVES 3 /* that are left free: the next, one that it may replace, and a margin */

struct order {
    struct spare_place place;
    struct save_set set;
    int64_t bytes;
    int64_t quota;       /* what is left of it */
    atomic_uint *wanted; /* the number of the folder's last order */
    unsigned number;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint numbers[1024];
static bool has_met_quota; /* in a copy; another would leave the user with no room again */

/* Two folders that share one only cost each other a spare now and then. */
static atomic_uint *number_for(const struct spare_place *place)
{
    return &numbers[text_fnv1a(place->dir, strlen(place->dir)) % COUNT_OF(numbers)];
}

void spare_lock(const struct spare_place *place)
{
    ++*number_for(place);
    pthread_mutex_lock(&lock);
}

void spare_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

int spare_open(const struct spare_place *place, bool make)
{
    struct fault ignored;
    return folder_open_part(place->dir, PART_SPARE, make, &ignored);
}

void spare_make_way(int dir, const char *path)
{
    char way[PATH_MAX];
    text_copy(way, sizeof way, path);
    for (char *slash = way; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdirat(dir, way, 0777);
    }
}

static bool has_room(const struct spare_place *place, int64_t bytes)
{
    int64_t room = room_on_disk(place->dir);
    errno = ENOSPC;
    return room / ROOM_IN_SAVES >= bytes;
}

static bool has_quota(const struct order *order)
{
    errno = EDQUOT;
    return !has_met_quota && order->quota / ROOM_IN_SAVES >= order->bytes;
}

/* The kernel shares the blocks where the file system can. */
static int copy_bytes(const struct order *order, int from, int to)
{
    for (ssize_t done = 1; done > 0;) {
        errno = ECANCELED;
        if (*order->wanted != order->number || !has_room(&order->place, order->bytes) ||
            (done = copy_file_range(from, NULL, to, NULL, PIECE, 0)) < 0)
            return -1;
    }
    return 0;
}

/* It reads through a link of ours, so that no agent takes that for the program's load. */
static int copy_file(const struct order *order, int draft, const char *original, const char *name)
{
    struct stat status;
    int from = linkat(AT_FDCWD, original, draft, SOURCE, 0) < 0
                   ? -1
                   : openat(draft, SOURCE, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    int to =
        from < 0 || fstat(from, &status) < 0
            ? -1
            : openat(draft, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status.st_mode & 0777);
    bool done = to >= 0 && copy_bytes(order, from, to) == 0 &&
                futimens(to, (struct timespec[]){ status.st_atim, status.st_mtim }) == 0 &&
                tree_sync(to) == 0;
    files_close(from);
    files_close(to);
    tree_unlink(draft, SOURCE);
    return done ? 0 : -1;
}

static int fill(const struct order *order, int draft)
{
    const struct save_set *set = &order->set;
    char original[PATH_MAX];
    char name[PATH_MAX];
    for (size_t i = 0; i < set->stamps.count; i++) {
        const char *path = set->stamps.rows[i].text;
        int64_t habit = set->habits.rows[i].value;
        if (files_join(original, order->place.home, path) < 0 ||
            files_join(name, SPARE_FILES, path) < 0)
            return -1;
        spare_make_way(draft, name);
        if (habit == HABIT_LEAVES || habit == HABIT_REPLACES
                ? linkat(AT_FDCWD, original, draft, name, 0) < 0
                : copy_file(order, draft, original, name) < 0)
            return -1;
        errno = ECANCELED; /* the next save has begun */
        if (saves_stamp(order->place.home, path, NULL) != set->stamps.rows[i].value)
            return -1;
    }
    return save_set_write(set, draft, SPARE_LAST, order->place.run_id);
}

static bool is_made(const struct order *order, int spare)
{
    struct save_set whole = { 0 };
    int dir = tree_open(spare, SPARE_WHOLE);
    save_set_read(&whole, dir, SPARE_LAST, order->place.run_id);
    bool same = whole.stamps.count == order->set.stamps.count &&
                save_set_newest(&whole) == save_set_newest(&order->set);
    save_set_clear(&whole);
    files_close(dir);
    return same;
}

/* Only the user may enter it, since a folder above the original may be private. */
static int make(const struct order *order, int spare)
{
    tree_remove(spare, DRAFT);
    tree_remove(spare, OUTDATED);
    if (is_made(order, spare))
        return 0;
    int draft = has_room(&order->place, order->bytes) && has_quota(order) &&
                        mkdirat(spare, DRAFT, 0700) == 0
                    ? tree_open(spare, DRAFT)
                    : -1;
    int result = draft < 0 ? -1 : fill(order, draft);
    int error = errno;
    has_met_quota |= draft >= 0 && result < 0 && error == EDQUOT;
    files_close(draft);
    if (result == 0 || folder_is_full(error))
        (void)renameat(spare, SPARE_WHOLE, spare, OUTDATED); /* there may be none */
    if (result == 0 && (result = renameat(spare, DRAFT, spare, SPARE_WHOLE)) < 0)
        error = errno;
    tree_remove(spare, DRAFT);
    tree_remove(spare, OUTDATED);
    errno = error;
    return result;
}

static void tell_of_none(const struct spare_place *place, const char *why)
{
    static atomic_bool said;
    if (!atomic_exchange(&said, true))
        place->tell("keeping no spare of the checkpoint in %s (%s); if the program tears it, the "
                    "run goes back to an older one",
                    place->home, why);
}

static void *serve(void *context)
{
    struct order *order = context;
    order->quota = room_in_quota(order->place.dir);
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < order->set.stamps.count; i++) {
        int64_t size = 0;
        saves_stamp(order->place.home, order->set.stamps.rows[i].text, &size);
        order->bytes += size;
    }
    int spare = *order->wanted == order->number ? spare_open(&order->place, false) : -1;
    if (spare >= 0 && make(order, spare) < 0 && errno != ECANCELED && errno != ENOENT)
        tell_of_none(&order->place, strerror(errno));
    files_close(spare);
    pthread_mutex_unlock(&lock);
    save_set_clear(&order->set);
    free(order);
    return NULL;
}

void spare_note(const struct spare_place *place, const struct save_set *set)
{
    int spare = spare_open(place, true);
    if (spare >= 0)
        save_set_write(set, spare, SPARE_LAST, place->run_id);
    files_close(spare);
}

void spare_recall(const struct spare_place *place, struct save_set *set)
{
    int spare = spare_open(place, false);
    save_set_read(set, spare, SPARE_LAST, place->run_id);
    files_close(spare);
}

void spare_keep(const struct spare_place *place, const struct save_set *set)
{
    pthread_t thread;
    struct order *order = calloc(1, sizeof *order);
    spare_note(place, set);
    if (!order)
        return;
    order->place = *place;
    order->wanted = number_for(place);
    order->number = ++*order->wanted;
    if (save_set_copy(&order->set, set) == 0 && pthread_create(&thread, NULL, serve, order) == 0) {
        pthread_detach(thread);
        return;
    }
    save_set_clear(&order->set);
    free(order);
}

void spare_mind_room(const struct spare_place *place, int64_t bytes)
{
    int spare = spare_open(place, false);
    if (spare >= 0 && !has_room(place, bytes) && tree_has(spare, SPARE_WHOLE)) {
        spare_lock(place);
        tree_remove(spare, SPARE_WHOLE);
        spare_unlock();
        tell_of_none(place, strerror(ENOSPC));
    }
    files_close(spare);
}

void spare_drop(const struct spare_place *place)
{
    struct folder folder;
    struct fault ignored;
    spare_lock(place);
    if (folder_read(&folder, place->dir, &ignored) > 0 && tree_has(folder.own, PART_SPARE))
        folder_trash(&folder, folder.own, PART_SPARE);
    folder_close(&folder);
    spare_unlock();
}

void spare_date(const struct spare_place *place, const char *moment)
{
    int spare = spare_open(place, true);
    if (spare >= 0)
        tree_write(spare, moment, "", 0, false);
    files_close(spare);
}
