/* Removes a job's own older checkpoints. Runs as the job's user.
 *
 * A checkpoint stops in PART_PRUNING on its way to the trash, and is looked at once more there, so
 * that a mark which store_keep makes at the last moment still saves it. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "util/files.h"

static int finish_one(void *context, int pruning, const char *name)
{
    const struct folder *folder = context;
    int checkpoint = name_to_step(name) < 0 ? -1 : tree_open(pruning, name);
    if (checkpoint < 0)
        return 0;
    bool unmarked = !tree_has(checkpoint, NAME_KEEP) && errno == ENOENT;
    files_close(checkpoint);
    if (unmarked)
        folder_trash(folder, pruning, name);
    else if (renameat(pruning, name, folder->top, name) == 0)
        tree_sync(folder->top);
    return 0;
}

void prune_finish(const struct folder *folder)
{
    int pruning = folder_part(folder, PART_PRUNING);
    if (pruning >= 0)
        tree_each(pruning, finish_one, (void *)folder);
    files_close(pruning);
}

static int prune_one(const struct folder *folder, int64_t step, struct fault *fault)
{
    struct name name = name_of_step(step);
    int pruning = folder_make_part(folder, PART_PRUNING);
    int result = pruning < 0 ? -1 : renameat(folder->top, name.text, pruning, name.text);
    /* After a crash, what is half deleted must not be back under its old name. */
    if (result == 0)
        result = tree_sync(folder->top);
    if (result == 0)
        finish_one((void *)folder, pruning, name.text);
    files_close(pruning);
    return result < 0 ? fault_errno(fault, "%s stays", name.text) : 0;
}

/* Only a whole checkpoint counts towards `keep`, and only a whole one is deleted. */
static void prune_survey(const struct store *store, const struct census *census, int64_t keep)
{
    int64_t whole = 0;
    for (size_t i = 0; i < census->count; i++) {
        struct fault fault;
        struct found *found = &census->all[i];
        if (found->state != RECORD_GOOD || found->ready ||
            strcmp(found->manifest.token, store->state.token) != 0 ||
            (found->kept && whole >= keep))
            continue;
        int result = census_judge(census, found, &fault);
        if (result == 0 && found->verdict == VERDICT_WHOLE && ++whole > keep &&
            found->step != store->latest.step)
            result = prune_one(census->folder, found->step, &fault);
        if (result < 0)
            store_note(store, "cannot prune: %s", fault.text);
    }
}

void store_prune(struct store *store, int64_t keep)
{
    if (keep <= STORE_KEEP_ALL)
        return;
    struct folder folder;
    struct census census = { 0 };
    struct fault fault;
    if (folder_make(&folder, store->dir, &fault) < 0 ||
        store_check_owner(store, &folder, &fault) < 0 || census_take(&census, &folder, &fault) < 0)
        store_note(store, "cannot prune: %s", fault.text);
    else
        prune_survey(store, &census, keep);
    census_free(&census);
    folder_close(&folder);
}

int store_empty_trash(const char *dir, struct fault *fault)
{
    struct folder folder;
    int result = folder_read(&folder, dir, fault);
    if (result > 0 && folder_empty_trash(&folder) < 0)
        result = fault_errno(fault, "cannot empty %s/" NAME_OWN "/" PART_TRASH, dir);
    folder_close(&folder);
    return result < 0 ? -1 : 0;
}
