/* Deletes a folder's older checkpoints. Runs as the user.
 *
 * A checkpoint stops in PART_PRUNING on its way to the trash, and is looked at once more there, so
 * that a mark or a link which is made at the last moment still saves it. */
#include "store/prune.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "store/links.h"
#include "util/files.h"
#include "util/text.h"

struct item {
    struct prune_result result;
    bool moved; /* to PART_PRUNING */
};

struct pruning {
    const struct prune_plan *plan;
    struct folder folder;
    struct checkpoints list;
    struct item *items; /* one for each in the list */
    bool changed;
};

static bool is_due(const struct item *item)
{
    return item && item->result.fate == PRUNE_DELETED;
}

static bool any_is_due(const struct pruning *pruning)
{
    for (size_t i = 0; i < pruning->list.count; i++) {
        if (is_due(&pruning->items[i]))
            return true;
    }
    return false;
}

__attribute__((format(printf, 3, 4))) static void spare(struct item *item, enum prune_fate fate,
                                                        const char *format, ...)
{
    if (!is_due(item))
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(item->result.why, sizeof item->result.why, format, args);
    va_end(args);
    item->result.fate = fate;
}

static void spare_all(struct pruning *pruning, const char *doubt)
{
    for (size_t i = 0; i < pruning->list.count; i++)
        spare(&pruning->items[i], PRUNE_UNSURE, "%s", doubt);
}

static struct item *item_of(const struct pruning *pruning, int64_t step)
{
    for (size_t i = 0; i < pruning->list.count; i++) {
        if (pruning->items[i].result.step == step)
            return &pruning->items[i];
    }
    return NULL;
}

/* Returns whether it is whole; if not, it stays. */
static bool judge(struct pruning *pruning, size_t index, bool contents_too)
{
    const struct prune_plan *plan = pruning->plan;
    struct found *found = &pruning->list.all[index];
    struct fault fault;
    if (checkpoints_judge(&pruning->list, found, &fault) < 0 ||
        (contents_too &&
         checkpoints_check(&pruning->list, found, plan->check, plan->context, &fault) < 0)) {
        spare(&pruning->items[index], PRUNE_UNSURE, "%s", fault.text);
        return false;
    }
    if (found->verdict != VERDICT_WHOLE)
        spare(&pruning->items[index], PRUNE_LEFT, "it is not whole: %s", found->reason);
    return found->verdict == VERDICT_WHOLE;
}

/* Only a whole checkpoint counts towards `keep`, and only a whole one is deleted. */
static void choose(struct pruning *pruning)
{
    const struct prune_plan *plan = pruning->plan;
    int64_t recent = 0;
    for (size_t i = 0; i < pruning->list.count; i++) {
        const struct found *found = &pruning->list.all[i];
        struct item *item = &pruning->items[i];
        item->result.step = found->step;
        item->result.bytes = found->manifest.bytes;
        item->result.fate = PRUNE_DELETED;
        if (found->ready)
            spare(item, PRUNE_LEFT, "it is being committed");
        else if (found->state != RECORD_GOOD)
            spare(item, PRUNE_LEFT, "it has no manifest that this release can read");
        else if (plan->token && strcmp(found->manifest.token, plan->token) != 0)
            spare(item, PRUNE_LEFT, "another job committed it");
        else if (found->kept && recent >= plan->keep)
            spare(item, PRUNE_LEFT, "it is marked as kept");
        else if (judge(pruning, i, recent < plan->keep) && recent++ < plan->keep)
            spare(item, PRUNE_RECENT, "it is one of the newest");
    }
}

/* The newest are not the furthest once a program has started over. */
static void spare_furthest(struct pruning *pruning)
{
    const struct found *all = pruning->list.all;
    for (const struct found *above = NULL;;) {
        const struct found *next = NULL;
        for (const struct found *found = all; found < all + pruning->list.count; found++) {
            bool untried = !above || found->step < above->step;
            if (untried && (!next || found->step > next->step))
                next = found;
        }
        if (!next)
            return;
        if (judge(pruning, (size_t)(next - all), true)) {
            spare(&pruning->items[next - all], PRUNE_SPARED, "it is the run's furthest");
            return;
        }
        above = next;
    }
}

/* A link in a checkpoint that is itself due goes with it. */
static void take_link(void *context, const char *path, int64_t holder, int64_t step)
{
    struct pruning *pruning = context;
    const struct item *holding = item_of(pruning, holder);
    struct item *item = item_of(pruning, step);
    if (!is_due(item) || is_due(holding))
        return;
    spare(item, PRUNE_SPARED, "the link %s points at it", path);
    pruning->changed = true;
}

static void put_back(const struct folder *folder, int dir, const char *name)
{
    struct stat status;
    if (name_to_step(name) < 0 || tree_stat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        !S_ISDIR(status.st_mode))
        return;
    if (renameat(dir, name, folder->top, name) == 0) {
        tree_sync(folder->top);
        return;
    }
    /* Its step has been saved again. */
    int aside = errno == ENOTEMPTY || errno == EEXIST ? folder_make_part(folder, PART_ASIDE) : -1;
    if (aside >= 0)
        (void)renameat(dir, name, aside, name_unique(name).text);
    files_close(aside);
}

void prune_undo(const struct folder *folder)
{
    struct tree_list list = tree_list(folder_part(folder, PART_PRUNING));
    while (tree_next(&list))
        put_back(folder, list.dir, list.name);
    tree_end(&list);
}

static void put_back_spared(struct pruning *pruning, int part)
{
    for (size_t i = 0; i < pruning->list.count; i++) {
        struct item *item = &pruning->items[i];
        if (item->moved && !is_due(item)) {
            put_back(&pruning->folder, part, name_of_step(item->result.step).text);
            item->moved = false;
        }
    }
}

/* The links in a checkpoint that is spared count too, so this goes on until none is added. */
static void spare_linked(struct pruning *pruning, int part)
{
    struct fault fault;
    do {
        pruning->changed = false;
        put_back_spared(pruning, part);
        if (any_is_due(pruning) && links_search(&pruning->folder, take_link, pruning, &fault) < 0)
            spare_all(pruning, fault.text);
    } while (pruning->changed);
}

/* A file server that is mounted twice has two device numbers. */
static bool is_our_folder(const struct folder *folder, const char *path)
{
    struct stat ours;
    struct stat theirs;
    return tree_stat(folder->top, "", &ours, AT_EMPTY_PATH) == 0 &&
           tree_stat(AT_FDCWD, path, &theirs, 0) == 0 && ours.st_ino == theirs.st_ino;
}

/* A path that leads nowhere here may be our folder's name in a container. */
static void spare_if_read(struct pruning *pruning, struct item *item, const char *path)
{
    char above[PATH_MAX];
    char own[PATH_MAX];
    text_format(above, sizeof above, "%.*s", (int)(name_last(path) - path), path);
    files_join(own, above, NAME_OWN);
    if (is_our_folder(&pruning->folder, above))
        spare(item, PRUNE_SPARED, "it is in use: a process has it open or mapped");
    else if (!tree_has(AT_FDCWD, path) && !tree_has(AT_FDCWD, own))
        spare(item, PRUNE_SPARED, "it may be in use, by a process that knows it as %s", path);
    pruning->changed |= !is_due(item);
}

static void spare_read(struct pruning *pruning)
{
    struct readers readers = { 0 };
    pruning->plan->find_readers(pruning->plan->context, &readers);
    for (const char *path = NULL; (path = readers_next(&readers, path));) {
        struct item *item = item_of(pruning, name_to_step(name_last(path)));
        if (is_due(item))
            spare_if_read(pruning, item, path);
    }
    if (readers.incomplete)
        spare_all(pruning, "it is not known whether the job is reading it, since not all of its "
                           "nodes have answered");
}

static void move_out(struct pruning *pruning, int part, size_t index)
{
    struct item *item = &pruning->items[index];
    struct name name = name_of_step(item->result.step);
    item->moved = renameat(pruning->folder.top, name.text, part, name.text) == 0;
    int checkpoint = item->moved ? tree_open(part, name.text) : -1;
    struct manifest manifest;
    if (checkpoint < 0 && errno == ENOENT)
        spare(item, PRUNE_LEFT, "it has just been moved or deleted");
    else if (checkpoint < 0 || manifest_read(checkpoint, &manifest, NULL) == RECORD_FAILED)
        spare(item, PRUNE_UNSURE, "it cannot be moved: %s", strerror(errno));
    else if (manifest.sequence != pruning->list.all[index].manifest.sequence)
        spare(item, PRUNE_LEFT, "it has just been saved again");
    else if (tree_has(checkpoint, NAME_KEEP) || errno != ENOENT)
        spare(item, PRUNE_LEFT, "it is marked as kept");
    files_close(checkpoint);
}

static void trash(struct pruning *pruning, int part, struct item *item)
{
    struct name name = name_of_step(item->result.step);
    if (!tree_has(part, name.text))
        spare(item, PRUNE_LEFT, "it has just been moved or deleted");
    else if (folder_trash(&pruning->folder, part, name.text) < 0)
        spare(item, PRUNE_UNSURE, "it cannot be deleted: %s", strerror(errno));
}

static void delete_due(struct pruning *pruning)
{
    struct fault fault;
    int part = folder_make_part(&pruning->folder, PART_PRUNING);
    for (size_t i = 0; part >= 0 && i < pruning->list.count; i++) {
        if (is_due(&pruning->items[i]))
            move_out(pruning, part, i);
    }
    /* After a crash, what is half deleted must not be back under its old name. */
    if (part < 0 || tree_sync(pruning->folder.top) < 0) {
        folder_fault(&fault, "cannot write to %s", pruning->folder.path);
        spare_all(pruning, fault.text);
    }
    spare_linked(pruning, part);
    for (size_t i = 0; i < pruning->list.count; i++) {
        if (is_due(&pruning->items[i]))
            trash(pruning, part, &pruning->items[i]);
    }
    put_back_spared(pruning, part);
    files_close(part);
}

static int spare_offered(struct pruning *pruning, struct fault *fault)
{
    const struct store_job *job = pruning->plan->job;
    struct state state = { 0 };
    enum record_state read = state_read(&pruning->folder, job, &state, fault);
    state_free(&state);
    if (read != RECORD_GOOD)
        return read == RECORD_FAILED ? -1 : 0;
    if (pruning->plan->token && state.job.attempt != job->attempt)
        return fault_set(fault, EBUSY, "attempt %" PRIu32 " of this job has taken over %s",
                         state.job.attempt, pruning->folder.path);
    struct item *item = item_of(pruning, state.offered);
    if (is_due(item))
        item->result.was_offered = true;
    if (!pruning->plan->job_is_over && !pruning->plan->is_cramped)
        spare(item, PRUNE_SPARED,
              "attempt %" PRIu32 " of job %" PRIu32 " resumed from it, so it may be in use",
              state.job.attempt, job->id);
    return 0;
}

static int prune(struct pruning *pruning, struct fault *fault)
{
    const struct prune_plan *plan = pruning->plan;
    if (plan->token && owner_check(plan->job, &pruning->folder, fault) < 0)
        return -1;
    if (!plan->dry_run)
        prune_undo(&pruning->folder);
    if (checkpoints_take(&pruning->list, &pruning->folder, fault) < 0)
        return -1;
    if (!(pruning->items = calloc(pruning->list.count + 1, sizeof *pruning->items)))
        return fault_errno(fault, "cannot list %s", plan->dir);
    choose(pruning);
    if (any_is_due(pruning))
        spare_furthest(pruning);
    if (plan->job && spare_offered(pruning, fault) < 0)
        return -1;
    spare_linked(pruning, -1);
    if (any_is_due(pruning))
        spare_read(pruning);
    if (pruning->changed)
        spare_linked(pruning, -1);
    if (any_is_due(pruning) && !plan->dry_run)
        delete_due(pruning);
    for (size_t i = 0; i < pruning->list.count; i++)
        plan->report(plan->context, &pruning->items[i].result);
    return 0;
}

int prune_folder(const struct prune_plan *plan, struct fault *fault)
{
    struct pruning pruning = { .plan = plan };
    int result = folder_read(&pruning.folder, plan->dir, fault);
    if (result > 0)
        result = prune(&pruning, fault);
    free(pruning.items);
    checkpoints_free(&pruning.list);
    folder_close(&pruning.folder);
    return result;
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
