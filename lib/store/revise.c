/* Changes what an open store offers. Runs as the job's user. */
#include <string.h>

#include "store/internal.h"

typedef int revision(struct store *store, struct checkpoints *list, struct fault *fault);

static int revise(struct store *store, revision *change, struct fault *fault)
{
    struct folder folder;
    struct checkpoints list;
    if (folder_make(&folder, store->dir, fault) < 0)
        return -1;
    int result = checkpoints_take(&list, &folder, fault);
    store->offered_before = false;
    if (result == 0)
        result = store_check_owner(store, &folder, fault);
    if (result == 0 && change)
        result = change(store, &list, fault);
    if (result == 0)
        result = start_choose(store, &list, fault);
    if (result == 0)
        result = state_write(&folder, &store->state, fault);
    checkpoints_free(&list);
    folder_close(&folder);
    return result;
}

int store_choose_again(struct store *store, struct fault *fault)
{
    return revise(store, NULL, fault);
}

static int clear(struct store *store, struct checkpoints *list, struct fault *fault)
{
    struct state *state = &store->state;
    state->clearing = true;
    state->start[0] = '\0';
    state->best = state->committed = -1;
    return start_apply_from(store, list, fault);
}

int store_start_afresh(struct store *store, struct fault *fault)
{
    return revise(store, clear, fault);
}

static int reject(struct store *store, struct checkpoints *list, struct fault *fault)
{
    const struct folder *folder = list->folder;
    struct name name = name_of_step(store->latest.step);
    struct name moved;
    if (folder_set_aside(folder, name.text, &moved) < 0)
        return folder_fault(fault, "cannot set %s aside in %s", name.text, store->dir);
    store_note(store,
               "%s has twice killed the program that loaded it; it is now %s/%s/%s, and the one "
               "before it is offered",
               name.text, NAME_OWN, PART_ASIDE, moved.text);
    store->state.best = -1; /* so that saving that step again is progress */
    checkpoints_free(list);
    return checkpoints_take(list, folder, fault);
}

int store_reject_latest(struct store *store, struct fault *fault)
{
    return revise(store, reject, fault);
}

bool store_offers_start(const struct store *store)
{
    return store->state.start[0] && store->state.committed < 0 &&
           !strcmp(store->latest.path, store->state.start);
}

bool store_has_older(const struct store *store)
{
    struct folder folder;
    struct checkpoints list = { 0 };
    struct fault ignored;
    bool older = folder_read(&folder, store->dir, &ignored) > 0 &&
                 checkpoints_take(&list, &folder, &ignored) == 0 && list.count > 1;
    checkpoints_free(&list);
    folder_close(&folder);
    return older && !store_offers_start(store);
}
