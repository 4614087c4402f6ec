/* Finds our checkpoints in a folder, orders them and judges them. Runs as the user. */
#include "store/checkpoints.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>

#include "store/base/publish.h"
#include "util/files.h"
#include "util/text.h"

enum {
    RANK_UNLISTED_OLD, /* no sequence number, and no sign of being newer than those with one */
    RANK_SEQUENCED,
    RANK_UNLISTED_NEW,
    RANK_READY,
};

static int open_found(const struct checkpoints *list, const struct found *found)
{
    struct name name = name_of_step(found->step);
    return found->ready ? folder_open_in(list->folder, PART_READY, name.text)
                        : tree_open(list->folder->top, name.text);
}

void checkpoints_describe(const struct checkpoints *list, const struct found *found,
                          struct store_checkpoint *checkpoint)
{
    checkpoint->step = found ? found->step : -1;
    checkpoint->path[0] = '\0';
    if (found && found->ready)
        folder_path(list->folder->path, PART_READY, name_of_step(found->step).text,
                    checkpoint->path);
    else if (found)
        files_join(checkpoint->path, list->folder->path, name_of_step(found->step).text);
}

static int cannot_read(const struct checkpoints *list, const struct found *found,
                       struct fault *fault)
{
    return folder_fault(fault, "cannot read %s%s%s in %s", name_of_step(found->step).text,
                        found->reason[0] ? "/" : "", found->reason, list->folder->path);
}

static void reject(struct found *found, const char *reason)
{
    found->verdict = VERDICT_TORN;
    text_copy(found->reason, sizeof found->reason, reason);
}

static int read_found(int checkpoint, struct found *found)
{
    found->state = manifest_read(checkpoint, &found->manifest, NULL);
    if (found->state == RECORD_FAILED)
        return -1;
    found->kept = found->manifest.keep || tree_has(checkpoint, NAME_KEEP);
    if (found->state == RECORD_DAMAGED)
        reject(found, "its manifest " NAME_MANIFEST " is damaged");
    else if (found->state == RECORD_GOOD && found->manifest.step != found->step)
        reject(found, "its manifest " NAME_MANIFEST " is that of another step");
    return 0;
}

static int append(struct checkpoints *list, const struct found *found)
{
    if (list->count == list->room) {
        size_t room = 2 * list->room + 8;
        struct found *all = realloc(list->all, room * sizeof *all);
        if (!all)
            return -1;
        list->all = all;
        list->room = room;
    }
    list->all[list->count++] = *found;
    return 0;
}

/* A link or a file is not ours, whatever its name. */
static int add(struct checkpoints *list, int64_t step, bool ready, struct fault *fault)
{
    struct found found = { .step = step, .ready = ready };
    int checkpoint = open_found(list, &found);
    if (checkpoint < 0 && tree_is_absent(errno))
        return 0;
    int result = checkpoint < 0 || read_found(checkpoint, &found) < 0 ? -1 : append(list, &found);
    files_close(checkpoint);
    return result < 0 ? cannot_read(list, &found, fault) : 0;
}

static int descending(int64_t a, int64_t b)
{
    return (a < b) - (a > b);
}

static int newer_first(const void *left, const void *right)
{
    const struct found *a = left;
    const struct found *b = right;
    if (a->rank != b->rank)
        return descending(a->rank, b->rank);
    if (a->manifest.sequence != b->manifest.sequence)
        return descending(a->manifest.sequence, b->manifest.sequence);
    return descending(a->step, b->step);
}

static void order(struct checkpoints *list)
{
    int64_t named = publish_read_latest(list->folder);
    bool dangling = true;
    const struct found *last = NULL;
    for (size_t i = 0; i < list->count; i++) {
        const struct found *found = &list->all[i];
        dangling &= found->step != named;
        if (found->manifest.sequence > (last ? last->manifest.sequence : 0))
            last = found;
    }
    for (size_t i = 0; i < list->count; i++) {
        struct found *found = &list->all[i];
        bool is_new = dangling ? !last || found->step > last->step : found->step == named;
        if (found->ready)
            found->rank = RANK_READY;
        else if (found->manifest.sequence)
            found->rank = RANK_SEQUENCED;
        else
            found->rank = is_new ? RANK_UNLISTED_NEW : RANK_UNLISTED_OLD;
    }
    if (list->count)
        qsort(list->all, list->count, sizeof *list->all, newer_first);
}

int checkpoints_take(struct checkpoints *list, const struct folder *folder, struct fault *fault)
{
    *list = (struct checkpoints){ .folder = folder };
    int64_t ready = -1;
    int pending = publish_pending(folder, &ready);
    if (pending > 0 && add(list, ready, true, fault) < 0)
        return -1;
    if (list->count == 0)
        ready = -1;
    struct tree_list top = tree_list(pending < 0 ? -1 : tree_open(folder->top, "."));
    int result = 0;
    while (result == 0 && tree_next(&top)) {
        int64_t step = name_to_step(top.name);
        if (step >= 0 && step != ready)
            result = add(list, step, false, fault);
    }
    if (tree_end(&top) < 0)
        return folder_fault(fault, "cannot list the checkpoints in %s", folder->path);
    if (result == 0)
        order(list);
    return result;
}

void checkpoints_free(struct checkpoints *list)
{
    int error = errno;
    free(list->all);
    *list = (struct checkpoints){ 0 };
    errno = error;
}

/* With no list to go by, having appeared by rename is all the proof there is. */
static int judge_unlisted(int checkpoint, struct found *found)
{
    struct tree_walk walk = { 0 };
    struct stat status;
    if (tree_walk(checkpoint, &walk) < 0 || tree_stat(checkpoint, "", &status, AT_EMPTY_PATH) < 0)
        return -1;
    found->manifest.files =
        walk.files - tree_has(checkpoint, NAME_KEEP) - tree_has(checkpoint, NAME_MANIFEST);
    found->manifest.bytes = walk.bytes;
    if (!found->manifest.time)
        found->manifest.time = (msec_t)status.st_mtime * SECOND;
    if (found->manifest.files > 0 || found->state == RECORD_NEWER)
        return 1;
    text_copy(found->reason, sizeof found->reason, "it holds no file");
    return 0;
}

static int judge_listed(int checkpoint, struct found *found)
{
    struct manifest manifest;
    json_object *record = NULL;
    if (manifest_read(checkpoint, &manifest, &record) == RECORD_FAILED)
        return -1;
    if (!record) {
        errno = ENOENT;
        return -1;
    }
    int whole = manifest_check(checkpoint, record, found->reason);
    record_free(record);
    return whole;
}

int checkpoints_judge(const struct checkpoints *list, struct found *found, struct fault *fault)
{
    if (found->verdict != VERDICT_OPEN)
        return 0;
    int checkpoint = open_found(list, found);
    int whole = -1;
    if (checkpoint >= 0 && found->state == RECORD_GOOD)
        whole = judge_listed(checkpoint, found);
    else if (checkpoint >= 0)
        whole = judge_unlisted(checkpoint, found);
    files_close(checkpoint);
    if (whole < 0)
        return cannot_read(list, found, fault);
    found->verdict = whole ? VERDICT_WHOLE : VERDICT_TORN;
    return 0;
}

int checkpoints_check(const struct checkpoints *list, struct found *found, store_check *check,
                      void *context, struct fault *fault)
{
    if (!check || found->checked || found->verdict != VERDICT_WHOLE)
        return 0;
    struct store_checkpoint checkpoint;
    checkpoints_describe(list, found, &checkpoint);
    int intact = check(context, checkpoint.path, found->reason);
    if (intact < 0)
        return cannot_read(list, found, fault);
    found->checked = true;
    found->verdict = intact ? VERDICT_WHOLE : VERDICT_TORN;
    return 0;
}

int checkpoints_newest(const struct checkpoints *list, struct found **newest, struct fault *fault)
{
    *newest = NULL;
    for (size_t i = 0; i < list->count && !*newest; i++) {
        if (checkpoints_judge(list, &list->all[i], fault) < 0)
            return -1;
        if (list->all[i].verdict == VERDICT_WHOLE)
            *newest = &list->all[i];
    }
    return 0;
}
