/* Decides which checkpoint an attempt starts from. Runs as the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/base/publish.h"
#include "store/internal.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 && (path[length] == '\0' || path[length] == '/');
}

/* Is the job's starting point `name` in the run's folder, or below it, or a link to such? */
static bool starts_within(const struct store *store, const char *name)
{
    char dir[PATH_MAX];
    char folder[PATH_MAX];
    char target[PATH_MAX];
    const char *start = store->state.start;
    if (!start[0] || !realpath(store->dir, dir) || files_join(folder, dir, name) < 0)
        return false;
    return is_within(start, folder) || (realpath(start, target) && is_within(target, folder));
}

static bool holds_start(const struct store *store, const struct found *found)
{
    return starts_within(store, name_of_step(found->step).text);
}

/* Links such as `latest` move on, so they are resolved. A file keeps its own name, since programs
 * go by its ending. */
static int pin(const char *path, char pinned[PATH_MAX])
{
    struct stat status;
    fresh_path(path);
    if (tree_stat(AT_FDCWD, path, &status, 0) < 0)
        return -1;
    if (S_ISDIR(status.st_mode))
        return realpath(path, pinned) ? 0 : -1;
    char parent[PATH_MAX];
    char real[PATH_MAX];
    const char *name = name_last(path);
    text_format(parent, sizeof parent, "%.*s.", (int)(name - path), path);
    return realpath(parent, real) ? files_join(pinned, real, name) : -1;
}

/* A name in PART_ASIDE goes on after the step. */
static int64_t step_in_name(const char *path)
{
    struct name name;
    text_copy(name.text, sizeof name.text, name_last(path));
    name.text[strcspn(name.text, ".")] = '\0';
    return name_to_step(name.text);
}

/* Reads the start's step, and refuses a start that its own manifest shows to be torn. */
static int examine(struct store *store, const char *from, struct fault *fault)
{
    struct state *state = &store->state;
    state->start_step = step_in_name(state->start);
    int checkpoint = tree_open(AT_FDCWD, state->start);
    if (checkpoint < 0)
        return errno == ENOTDIR ? 0 : folder_fault(fault, "cannot read --ckpt-from=%s", from);
    struct manifest manifest;
    json_object *record = NULL;
    char reason[REASON_SIZE];
    int whole = manifest_read(checkpoint, &manifest, &record) == RECORD_FAILED ? -1 : 1;
    if (record)
        whole = manifest_check(checkpoint, record, reason);
    if (record && whole > 0 && store->hooks.check)
        whole = store->hooks.check(store->hooks.context, state->start, reason);
    record_free(record);
    files_close(checkpoint);
    if (whole < 0)
        return folder_fault(fault, "cannot read --ckpt-from=%s", from);
    if (!whole)
        return fault_set(fault, EINVAL,
                         "--ckpt-from=%s is not whole: %s; name another checkpoint, or delete its "
                         "%s to use it as it is",
                         from, reason, NAME_MANIFEST);
    if (manifest.step >= 0)
        state->start_step = manifest.step;
    return 0;
}

int start_resolve(struct store *store, const struct checkpoints *list, const char *from,
                  struct fault *fault)
{
    struct state *state = &store->state;
    if (pin(from, state->start) < 0)
        return fault_set(fault, errno,
                         "--ckpt-from=%s: %s; name a checkpoint that this node can read", from,
                         strerror(errno));
    if (starts_within(store, NAME_OWN) && !starts_within(store, NAME_OWN "/" PART_ASIDE))
        return fault_set(fault, EINVAL,
                         "--ckpt-from=%s is an unfinished or pruned save; name a whole checkpoint",
                         from);
    if (examine(store, from, fault) < 0)
        return -1;
    for (size_t i = 0; i < list->count; i++) {
        const struct found *found = &list->all[i];
        if (found->verdict == VERDICT_TORN && holds_start(store, found))
            return fault_set(fault, EINVAL,
                             "--ckpt-from=%s is not whole: %s; name another checkpoint, or delete "
                             "that file to use it as it is",
                             from, found->reason);
    }
    if (store_keep_start(state->start))
        store_note(store,
                   "--ckpt-from=%s is marked as kept, so no job prunes it; to undo that, remove "
                   "the checkpoint's " NAME_KEEP,
                   state->start);
    return 0;
}

static int set_aside(const struct checkpoints *list, const struct found *found, struct name *moved,
                     struct fault *fault)
{
    struct name name = name_of_step(found->step);
    if (folder_set_aside(list->folder, name.text, moved) == 0 && tree_sync(list->folder->top) == 0)
        return 0;
    return folder_fault(fault, "cannot set %s aside in %s", name.text, list->folder->path);
}

/* Oldest first: if we are killed, another job still finds the newest, or nothing. */
static int set_all_aside(const struct store *store, const struct checkpoints *list,
                         struct fault *fault)
{
    int64_t count = 0;
    for (size_t i = list->count; i-- > 0;) {
        struct name moved;
        if (holds_start(store, &list->all[i]))
            continue;
        if (set_aside(list, &list->all[i], &moved, fault) < 0)
            return -1;
        count++;
    }
    if (count)
        store_note(store, "--ckpt-from=%s: moved %" PRId64 " checkpoint%s to %s/%s/%s",
                   store->state.start[0] ? store->state.start : "none", count, text_plural(count),
                   store->dir, NAME_OWN, PART_ASIDE);
    return 0;
}

/* The intent is durable before the first move, so that the next attempt finishes it. */
int start_apply_from(struct store *store, struct checkpoints *list, struct fault *fault)
{
    const struct folder *folder = list->folder;
    if (state_write(folder, &store->state, fault) < 0 || set_all_aside(store, list, fault) < 0)
        return -1;
    if (!store->state.start[0] && state_run_id(store, folder, "", true, fault) < 0)
        return -1;
    store->state.clearing = false;
    checkpoints_free(list);
    return checkpoints_take(list, folder, fault);
}

static bool is_ours(const struct store *store, const struct found *found)
{
    return strcmp(found->manifest.token, store->state.token) == 0;
}

static bool is_start(const struct store *store, const struct found *found)
{
    return !is_ours(store, found) && holds_start(store, found);
}

/* `from` set all else aside, so any other checkpoint was committed since. */
static int offer_start(struct store *store, const struct found *newest, struct fault *fault)
{
    const struct state *state = &store->state;
    if (!state->start[0] || (newest && !is_start(store, newest)))
        return 0;
    struct stat status;
    if (tree_stat(AT_FDCWD, state->start, &status, 0) < 0)
        return fault_set(fault, errno,
                         "this job has no checkpoint yet, and its --ckpt-from=%s cannot be read "
                         "any more: %s; put it back, or submit the job anew",
                         state->start, strerror(errno));
    bool examined = store->first_visit || store->offered_before;
    if (!examined && examine(store, state->start, fault) < 0)
        return -1;
    text_copy(store->latest.path, sizeof store->latest.path, state->start);
    store->latest.step = state->start_step;
    return 0;
}

static int skip_torn(const struct store *store, const struct checkpoints *list, struct fault *fault)
{
    const char *instead = store->latest.path;
    for (size_t i = 0; i < list->count; i++) {
        const struct found *found = &list->all[i];
        struct name moved;
        if (found->verdict != VERDICT_TORN)
            continue;
        if (set_aside(list, found, &moved, fault) < 0)
            return -1;
        store_note(store, "skipping %s: %s; it is now %s/%s/%s; %s%s",
                   name_of_step(found->step).text, found->reason, NAME_OWN, PART_ASIDE, moved.text,
                   instead[0] ? "resuming from " : "there is no other checkpoint",
                   is_within(instead, store->dir) ? instead + strlen(store->dir) + 1 : instead);
    }
    return 0;
}

/* A link that the user pointed at something of their own stays until the next commit. */
static void mend_latest(const struct folder *folder, const struct found *newest)
{
    if (publish_read_latest(folder) >= 0 || (newest && !tree_has(folder->top, NAME_LATEST)))
        publish_set_latest(folder, newest ? newest->step : -1);
}

/* The state is written after a commit, so the manifests may know more. */
static void catch_up(struct store *store, const struct checkpoints *list)
{
    struct state *state = &store->state;
    for (size_t i = list->count; i-- > 0;) {
        const struct found *found = &list->all[i];
        if (found->manifest.sequence > state->sequence) {
            state->sequence = found->manifest.sequence;
            if (is_ours(store, found))
                state->committed = found->step;
        }
    }
    if (store->latest.step > state->best)
        state->best = store->latest.step;
}

/* The start has been examined by itself. */
static int find_intact(const struct store *store, const struct checkpoints *list,
                       struct found **newest, struct fault *fault)
{
    while (checkpoints_newest(list, newest, fault) == 0) {
        struct found *found = *newest;
        if (!found || store->offered_before || is_start(store, found))
            return 0;
        if (checkpoints_check(list, found, store->hooks.check, store->hooks.context, fault) < 0)
            return -1;
        if (found->verdict == VERDICT_WHOLE)
            return 0;
    }
    return -1;
}

int start_choose(struct store *store, const struct checkpoints *list, struct fault *fault)
{
    struct found *newest = NULL;
    if (find_intact(store, list, &newest, fault) < 0)
        return -1;
    checkpoints_describe(list, newest, &store->latest);
    store->last = newest ? newest->manifest : (struct manifest){ 0 };
    if (offer_start(store, newest, fault) < 0)
        return -1;
    mend_latest(list->folder, newest);
    if (skip_torn(store, list, fault) < 0)
        return -1;
    catch_up(store, list);
    if (!store->offered_before)
        store->state.offered = store->latest.step;
    if (!store->latest.path[0] && store->state.committed >= 0)
        store_note(store,
                   "WARNING: this job had committed step %" PRId64
                   ", but no whole checkpoint is left in %s",
                   store->state.committed, store->dir);
    return 0;
}
