/* Begins, commits and discards saves. Runs as the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/durable.h"
#include "store/base/publish.h"
#include "store/internal.h"
#include "util/files.h"
#include "util/text.h"

static struct name save_name(uint32_t save)
{
    struct name name;
    text_format(name.text, sizeof name.text, "%" PRIu32, save);
    return name;
}

/* Opens the folder, and returns the staging folder's descriptor. The caller closes both. */
static int enter(const struct store *store, struct folder *folder, struct fault *fault)
{
    if (folder_make(folder, store->dir, fault) < 0 || store_check_owner(store, folder, fault) < 0)
        return -1;
    int staging = store_open_staging(store, folder);
    return staging < 0 ? folder_fault(fault, "cannot open %s", store->staging) : staging;
}

int store_begin(struct store *store, uint32_t save, char folder[PATH_MAX], struct fault *fault)
{
    struct folder run;
    struct name name = save_name(save);
    int staging = enter(store, &run, fault);
    int result = staging < 0 ? -1 : files_join(folder, store->staging, name.text);
    if (result == 0 && mkdirat(staging, name.text, 0777) < 0 && errno != EEXIST)
        result = folder_fault(fault, "cannot begin a save in %s", store->dir);
    files_close(staging);
    folder_close(&run);
    return result;
}

void store_discard(struct store *store, uint32_t save)
{
    int error = errno;
    struct folder folder;
    struct fault ignored;
    int staging = enter(store, &folder, &ignored);
    if (staging >= 0)
        folder_trash(&folder, staging, save_name(save).text);
    files_close(staging);
    folder_close(&folder);
    errno = error;
}

static bool replaces_kept(const struct folder *folder, int64_t step)
{
    struct manifest old = { 0 };
    int checkpoint = tree_open(folder->top, name_of_step(step).text);
    if (checkpoint >= 0)
        manifest_read(checkpoint, &old, NULL);
    files_close(checkpoint);
    return old.keep;
}

static void describe(const struct store *store, const struct folder *folder,
                     const struct store_commit *commit, struct manifest *manifest)
{
    *manifest = (struct manifest){
        .sequence = store->state.sequence + 1,
        .step = commit->step,
        .job = store->job,
        .keep = commit->keep || replaces_kept(folder, commit->step),
        .ranks = commit->ranks,
    };
    text_format(manifest->save.text, sizeof manifest->save.text, "%s/%" PRIu32,
                store->state.staging.text, commit->save);
    text_copy(manifest->token, sizeof manifest->token, store->state.token);
    text_copy(manifest->run_id, sizeof manifest->run_id, store->run_id);
}

/* Makes the save durable, manifest and all. */
static int seal(int staging, const char *name, int witness, struct manifest *manifest,
                struct fault *fault)
{
    json_object *list = json_object_new_object();
    struct tree_walk walk = { .visit = manifest_add_file, .context = list };
    int save = publish_prepare(staging, name, witness, manifest->step, &walk, fault);
    manifest->files = walk.files;
    manifest->bytes = walk.bytes;
    manifest->time = clock_wall();
    int result = save < 0 ? -1 : 0;
    if (result == 0 && (manifest_write(save, manifest, list) < 0 || tree_sync(save) < 0))
        result = folder_fault(fault, "cannot write the manifest of step %" PRId64, manifest->step);
    files_close(save);
    record_free(list);
    return result;
}

static void remember(struct store *store, const struct manifest *manifest)
{
    struct state *state = &store->state;
    state->sequence = manifest->sequence;
    state->committed = manifest->step;
    if (manifest->step > state->best)
        state->best = manifest->step;
    store->last = *manifest;
    store->latest.step = manifest->step;
    files_join(store->latest.path, store->dir, name_of_step(manifest->step).text);
}

uint32_t store_last_save(const struct store *store)
{
    const char *save = store->last.save.text;
    const char *staging = store->state.staging.text;
    size_t length = strlen(staging);
    bool is_ours = text_starts_with(save, staging) && save[length] == '/';
    return is_ours ? (uint32_t)strtoul(save + length + 1, NULL, 10) : 0;
}

/* The coordinator before us published it. What may be there now is store_begin's empty folder. */
static bool was_committed(const struct store *store, int staging, const char *name,
                          const struct manifest *manifest)
{
    bool is_last =
        !strcmp(store->last.save.text, manifest->save.text) && store->last.step == manifest->step;
    return is_last && (unlinkat(staging, name, AT_REMOVEDIR) == 0 || errno == ENOENT);
}

static int commit_save(struct store *store, const struct folder *folder, int staging,
                       struct store_commit *commit, struct fault *fault)
{
    struct name name = save_name(commit->save);
    struct name replaced;
    struct manifest manifest;
    describe(store, folder, commit, &manifest);
    if (was_committed(store, staging, name.text, &manifest)) {
        commit->progress = commit->step >= store->state.best;
        return tree_sync(folder->top) < 0 ? folder_fault(fault, "cannot sync %s", store->dir) : 0;
    }
    if (publish_finish(folder, &replaced, fault) < 0 ||
        seal(staging, name.text, store->witness, &manifest, fault) < 0 ||
        publish_save(folder, staging, name.text, commit->step, &replaced, fault) < 0)
        return -1;
    store_note_replaced(store, &replaced);
    commit->progress = commit->step > store->state.best;
    remember(store, &manifest);
    return 0;
}

int store_commit(struct store *store, struct store_commit *commit, struct fault *fault)
{
    struct folder folder;
    int staging = enter(store, &folder, fault);
    int result = staging < 0 ? -1 : commit_save(store, &folder, staging, commit, fault);
    files_close(staging);
    folder_close(&folder);
    if (result == 0 && store->witness < 0)
        store->witness = durable_witness(store->dir);
    if (result < 0) {
        store_discard(store, commit->save);
        return -1;
    }
    commit->files = store->last.files;
    commit->bytes = store->last.bytes;
    return 0;
}
