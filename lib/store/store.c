/* An open store: what it knows, and its small records. Runs as the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "util/files.h"

void store_note(const struct store *store, const char *format, ...)
{
    int error = errno;
    char line[PATH_MAX + FAULT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    if (store->hooks.note)
        store->hooks.note(store->hooks.context, line);
    errno = error;
}

void store_note_replaced(const struct store *store, const struct name *replaced)
{
    if (replaced->text[0])
        store_note(store, "%.*s was saved again; the earlier one is now %s/%s/%s",
                   (int)strcspn(replaced->text, "."), replaced->text, NAME_OWN, PART_ASIDE,
                   replaced->text);
}

int store_check_owner(const struct store *store, const struct folder *folder, struct fault *fault)
{
    if (owner_check(&store->job, folder, fault) < 0)
        return -1;
    struct state now = { 0 };
    bool overtaken = state_read(folder, &store->job, &now, fault) == RECORD_GOOD &&
                     strcmp(now.staging.text, store->state.staging.text) != 0;
    state_free(&now);
    if (overtaken)
        return fault_set(fault, EBUSY, "attempt %" PRIu32 " of this job has taken over %s",
                         now.job.attempt, store->dir);
    return 0;
}

bool store_has_later_attempt(const char *dir, const struct store_job *job)
{
    struct folder folder;
    struct state now = { 0 };
    struct fault ignored;
    bool later = folder_read(&folder, dir, &ignored) > 0 &&
                 state_read(&folder, job, &now, &ignored) == RECORD_GOOD &&
                 now.job.attempt > job->attempt;
    state_free(&now);
    folder_close(&folder);
    return later;
}

int store_open_staging(const struct store *store, const struct folder *folder)
{
    const char *name = store->state.staging.text;
    int saving = folder_make_part(folder, PART_SAVING);
    if (saving < 0)
        return -1;
    int staging = tree_open(saving, name);
    if (staging < 0 && errno == ENOENT && mkdirat(saving, name, 0777) == 0)
        staging = tree_open(saving, name);
    files_close(saving);
    return staging;
}

static int save_state(struct store *store, const struct folder *folder, struct fault *fault)
{
    if (store_check_owner(store, folder, fault) < 0)
        return -1;
    return state_write(folder, &store->state, fault);
}

void store_close(struct store *store)
{
    if (!store)
        return;
    int error = errno;
    struct folder folder;
    struct fault ignored;
    if (folder_read(&folder, store->dir, &ignored) > 0 && folder.own >= 0) {
        int saving = folder_part(&folder, PART_SAVING);
        if (saving >= 0)
            unlinkat(saving, store->state.staging.text, AT_REMOVEDIR);
        files_close(saving);
        store->state.closed = true;
        save_state(store, &folder, &ignored);
    }
    folder_close(&folder);
    files_close(store->witness);
    state_free(&store->state);
    free(store);
    errno = error;
}

const char *store_run_id(const struct store *store)
{
    return store->run_id;
}

const struct store_checkpoint *store_latest(const struct store *store)
{
    return &store->latest;
}

const char *store_token(const struct store *store)
{
    return store->state.token;
}

const char *store_staging(const struct store *store)
{
    return store->staging;
}

int store_stalls(const struct store *store)
{
    return (int)store->state.stalls;
}

int store_write_state(struct store *store, struct fault *fault)
{
    struct folder folder;
    if (folder_make(&folder, store->dir, fault) < 0)
        return -1;
    int result = save_state(store, &folder, fault);
    folder_close(&folder);
    return result;
}

int store_set_stalls(struct store *store, int stalls, struct fault *fault)
{
    store->state.stalls = stalls;
    return store_write_state(store, fault);
}
