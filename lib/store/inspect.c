/* Lists a folder's checkpoints. Runs as the user, who need not own the folder. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "store/base/tree.h"
#include "store/checkpoints.h"
#include "util/fresh.h"
#include "util/text.h"

/* A running job may move checkpoints while we look. */
#define MOST_LOOKS 8

typedef int look_fn(const struct checkpoints *list, void *result, struct fault *fault);

static int64_t changed_at(const struct folder *folder)
{
    struct stat status;
    if (fresh_stat(folder->top, "", &status, AT_EMPTY_PATH) < 0)
        return 0;
    return (int64_t)status.st_ctim.tv_sec * 1000000000 + status.st_ctim.tv_nsec;
}

static int look_at(const char *dir, look_fn *look, void *result, struct fault *fault)
{
    struct folder folder;
    int outcome = folder_read(&folder, dir, fault);
    for (int looks = 1; outcome > 0; looks++) {
        struct checkpoints list;
        int64_t before = changed_at(&folder);
        outcome = checkpoints_take(&list, &folder, fault) < 0 ? -1 : look(&list, result, fault);
        checkpoints_free(&list);
        int error = errno;
        bool moved = (outcome < 0 && error == ENOENT) || changed_at(&folder) != before;
        errno = error;
        if (moved && looks < MOST_LOOKS)
            outcome = 1;
    }
    folder_close(&folder);
    return outcome;
}

static int look_for_newest(const struct checkpoints *list, void *result, struct fault *fault)
{
    struct found *newest = NULL;
    int outcome = checkpoints_newest(list, &newest, fault);
    if (outcome == 0)
        checkpoints_describe(list, newest, result);
    return outcome;
}

int store_peek(const char *dir, struct store_checkpoint *latest, struct fault *fault)
{
    *latest = (struct store_checkpoint){ .step = -1 };
    return look_at(dir, look_for_newest, latest, fault);
}

static void fill_entry(const struct checkpoints *list, const struct found *found,
                       struct store_entry *entry)
{
    struct store_checkpoint checkpoint;
    checkpoints_describe(list, found, &checkpoint);
    *entry = (struct store_entry){
        .step = found->step,
        .files = found->manifest.files,
        .bytes = found->manifest.bytes,
        .time = found->manifest.time,
        .kept = found->kept,
        .manifest = found->state != RECORD_MISSING,
        .whole = found->verdict == VERDICT_WHOLE,
    };
    text_copy(entry->path, sizeof entry->path, checkpoint.path);
    text_copy(entry->reason, sizeof entry->reason, found->reason);
}

static int look_at_all(const struct checkpoints *list, void *result, struct fault *fault)
{
    struct store_listing *listing = result;
    store_list_free(listing);
    listing->entries = calloc(list->count + 1, sizeof *listing->entries);
    if (!listing->entries)
        return fault_errno(fault, "cannot list %s", list->folder->path);
    for (size_t i = 0; i < list->count; i++) {
        if (checkpoints_judge(list, &list->all[i], fault) < 0)
            return -1;
        fill_entry(list, &list->all[i], &listing->entries[listing->count++]);
    }
    return 0;
}

int store_list(const char *dir, struct store_listing *listing, struct fault *fault)
{
    *listing = (struct store_listing){ 0 };
    int result = look_at(dir, look_at_all, listing, fault);
    if (result < 0)
        store_list_free(listing);
    return result;
}

void store_list_free(struct store_listing *listing)
{
    int error = errno;
    free(listing->entries);
    *listing = (struct store_listing){ 0 };
    errno = error;
}
