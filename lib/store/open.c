/* Takes over a run's folder for one attempt of a job. Runs as the job's user. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/durable.h"
#include "store/base/publish.h"
#include "store/internal.h"
#include "util/files.h"
#include "util/text.h"

enum visit {
    VISIT_FIRST,     /* `from` acts */
    VISIT_FORGOTTEN, /* the job has been here, but its state is lost */
    VISIT_LATER,     /* a later attempt */
    VISIT_AGAIN,     /* the same attempt: its coordinator was restarted */
};

static bool is_path(const char *from)
{
    return from[0] == '/';
}

/* Job ids are reused, and a job's attempts only count up. */
static enum visit compare_attempts(const struct state *state, const struct store_job *job)
{
    if (job->attempt != state->job.attempt)
        return job->attempt > state->job.attempt ? VISIT_LATER : VISIT_FIRST;
    if (job->attempt > 0)
        return VISIT_AGAIN;
    bool same = job->stamp == state->job.stamp && (job->stamp != 0 || !state->closed);
    return same ? VISIT_AGAIN : VISIT_FIRST;
}

static enum visit classify(const struct store *store, enum record_state state,
                           const struct checkpoints *list)
{
    if (state == RECORD_GOOD)
        return compare_attempts(&store->state, &store->job);
    if (state == RECORD_DAMAGED)
        return VISIT_FORGOTTEN;
    for (size_t i = 0; i < list->count; i++) {
        const struct store_job *author = &list->all[i].manifest.job;
        bool same_stamp = author->stamp && author->stamp == store->job.stamp;
        if (manifest_same_job(author, &store->job) && (store->job.attempt > 0 || same_stamp))
            return VISIT_FORGOTTEN;
    }
    return VISIT_FIRST;
}

/* Without its state, a job cannot tell its own checkpoints from those that `from` should set
 * aside. So it moves none, and its new token lets it prune none of them. */
static int begin_job(struct store *store, enum visit visit, const struct checkpoints *list,
                     const char *from, struct fault *fault)
{
    if (state_reset(&store->state, fault) < 0)
        return -1;
    if (visit == VISIT_FORGOTTEN)
        store_note(store,
                   "this job's state in %s/" NAME_OWN " is lost or damaged; going on from the "
                   "newest checkpoint, and pruning none of those that are there",
                   store->dir);
    store->state.clearing = visit == VISIT_FIRST && strcmp(from, "latest") != 0;
    if (is_path(from) && (visit == VISIT_FIRST || list->count == 0))
        return start_resolve(store, list, from, fault);
    return 0;
}

static void trash_all(const struct folder *folder, const char *part)
{
    struct tree_list list = tree_list(folder_part(folder, part));
    while (tree_next(&list))
        folder_trash(folder, list.dir, list.name);
    tree_end(&list);
}

static int begin_attempt(struct store *store, const struct folder *folder, struct fault *fault)
{
    char digits[9];
    if (text_random(digits, sizeof digits) < 0)
        return fault_errno(fault, "cannot get random numbers");
    struct name *staging = &store->state.staging;
    text_format(staging->text, sizeof staging->text, "%" PRIu32 "-%" PRIu32 "-%s", store->job.id,
                store->job.attempt, digits);
    trash_all(folder, PART_MEETINGS);
    trash_all(folder, PART_SAVING);
    return 0;
}

static const char *known_run_id(const struct checkpoints *list)
{
    for (size_t i = 0; i < list->count; i++) {
        if (list->all[i].manifest.run_id[0])
            return list->all[i].manifest.run_id;
    }
    return "";
}

/* A job that carries on for another takes over what that one remembers. */
static enum record_state read_state(struct store *store, const struct folder *folder,
                                    struct fault *fault)
{
    struct store_job before = store->job;
    before.id = store->job.predecessor;
    enum record_state state = state_read(folder, &store->job, &store->state, fault);
    return state == RECORD_MISSING && before.id ? state_read(folder, &before, &store->state, fault)
                                                : state;
}

static int settle(struct store *store, struct checkpoints *list, const char *from,
                  struct fault *fault)
{
    const struct folder *folder = list->folder;
    enum record_state state = read_state(store, folder, fault);
    if (state == RECORD_FAILED)
        return -1;
    enum visit visit = classify(store, state, list);
    store->first_visit |= visit == VISIT_FIRST;
    if ((visit == VISIT_FIRST || visit == VISIT_FORGOTTEN) &&
        begin_job(store, visit, list, from, fault) < 0)
        return -1;
    if (visit != VISIT_AGAIN && begin_attempt(store, folder, fault) < 0)
        return -1;
    store->state.job = store->job;
    store->state.closed = false;
    store->offered_before = visit == VISIT_AGAIN && !store->state.clearing;
    if (state_run_id(store, folder, known_run_id(list), false, fault) < 0)
        return -1;
    if (store->state.clearing && start_apply_from(store, list, fault) < 0)
        return -1;
    if (start_choose(store, list, fault) < 0)
        return -1;
    /* A restarted coordinator has nothing new to record, and must get by on a full disk. */
    bool optional = visit == VISIT_AGAIN && !record_flag(store->state.record, "clearing");
    return state_write(folder, &store->state, fault) < 0 && !optional ? -1 : 0;
}

/* Made now, so that a full disk does not stand in the way of pruning. */
static int make_parts(struct store *store, const struct folder *folder, struct fault *fault)
{
    const char *const parts[] = { PART_TRASH, PART_PRUNING };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        files_close(folder_make_part(folder, parts[i]));
    folder_path(store->dir, PART_SAVING, store->state.staging.text, store->staging);
    int staging = store_open_staging(store, folder);
    files_close(staging);
    /* Our own part may be writable when the place for checkpoints is not. */
    if (staging < 0 || access(store->dir, W_OK) < 0)
        return folder_fault(fault, "cannot write to the checkpoint folder %s", store->dir);
    return 0;
}

static int take_over(struct store *store, const struct folder *folder, const char *from,
                     struct fault *fault)
{
    struct name replaced;
    if (state_check_release(folder, fault) < 0 || owner_claim(store, folder, fault) < 0 ||
        publish_finish(folder, &replaced, fault) < 0)
        return -1;
    store_note_replaced(store, &replaced);
    prune_undo(folder);
    struct checkpoints list;
    int result =
        checkpoints_take(&list, folder, fault) < 0 ? -1 : settle(store, &list, from, fault);
    checkpoints_free(&list);
    return result < 0 ? -1 : make_parts(store, folder, fault);
}

static int open_folder(struct store *store, const char *from, struct fault *fault)
{
    struct folder folder;
    if (folder_make(&folder, store->dir, fault) < 0)
        return -1;
    int result = take_over(store, &folder, from, fault);
    if (result < 0 && folder_is_full(errno)) {
        folder_empty_trash(&folder);
        result = take_over(store, &folder, from, fault);
    }
    folder_close(&folder);
    return result;
}

static int set_dir(struct store *store, const char *dir, const char *from, struct fault *fault)
{
    if (!is_path(dir))
        return fault_set(fault, EINVAL, "the checkpoint folder %s is not an absolute path", dir);
    if (!is_path(from) && strcmp(from, "latest") != 0 && strcmp(from, "none") != 0)
        return fault_set(fault, EINVAL, "--ckpt-from=%s is not latest, none or an absolute path",
                         from);
    if (text_copy(store->dir, FOLDER_PATH_MAX, dir) < 0)
        return folder_fault(fault, "cannot make the checkpoint folder %s", dir);
    for (size_t end = strlen(store->dir); end > 1 && store->dir[end - 1] == '/'; end--)
        store->dir[end - 1] = '\0';
    return 0;
}

struct store *store_open(const char *dir, const char *from, const struct store_job *job,
                         const struct store_hooks *hooks, struct fault *fault)
{
    struct store *store = calloc(1, sizeof *store);
    if (!store) {
        fault_errno(fault, "cannot open %s", dir);
        return NULL;
    }
    store->job = *job;
    store->hooks = *hooks;
    if (set_dir(store, dir, from, fault) == 0 && open_folder(store, from, fault) == 0) {
        /* After a restart, a save may be under way already. */
        store->witness = store->offered_before ? -1 : durable_witness(store->dir);
        return store;
    }
    int error = errno;
    state_free(&store->state);
    free(store);
    errno = error;
    return NULL;
}

bool store_is_first_visit(const struct store *store)
{
    return store->first_visit;
}
