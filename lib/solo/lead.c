/* Rank 0's side of a save with no coordinator. Runs in the user's program. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "solo/meeting.h"
#include "store/base/publish.h"
#include "util/files.h"
#include "util/text.h"

/* Hands the fault to all ranks, unless one of them was first with its own. */
static int give_up(struct solo *solo, enum phase phase, struct fault *fault)
{
    return meeting_fail(solo, phase, fault) == 0 ? -1 : meeting_failure(solo, fault);
}

static bool was_given_up(int64_t step, const struct member *by)
{
    return step <= by->missed && step < by->step;
}

/* Returns 1 if the rank is here, 0 if not yet, or -1 if it is we who are late. Whoever is a save
 * behind fails alone, or the ranks would be out of step for ever. */
static int admit(struct solo *solo, int rank, struct fault *fault)
{
    struct member *member = &solo->members[rank];
    if (!member_read(solo->room, meeting_member(MEMBER_IN, rank).text, member))
        return 0;
    if (was_given_up(solo->self.step, member))
        return meeting_blame_late(solo, fault);
    if (!was_given_up(member->step, &solo->self))
        return 1;
    meeting_move(solo, rank, MEMBER_IN, MEMBER_LATE);
    return 0;
}

static int check_member(const struct solo *solo, int rank, struct fault *fault)
{
    const struct member *member = &solo->members[rank];
    if (member->world_size != solo->world_size)
        return fault_set(fault, EINVAL,
                         "rank %d counts %d ranks, but rank 0 counts %d; give all the same size",
                         rank, member->world_size, solo->world_size);
    if (member->step != solo->self.step)
        return fault_set(fault, EINVAL,
                         "rank %d is saving step %" PRId64 ", but rank 0 step %" PRId64
                         "; every rank must save the same steps",
                         rank, member->step, solo->self.step);
    if (strcmp(member->adopt, solo->self.adopt) != 0)
        return fault_set(fault, EINVAL,
                         "rank %d and rank 0 began step %" PRId64 " in different folders, as the "
                         "coordinator died; save again",
                         rank, solo->self.step);
    return 0;
}

static int gather(struct solo *solo, struct fault *fault)
{
    struct patience patience = patience_start(solo);
    for (int rank = 1; rank < solo->world_size;) {
        int here = admit(solo, rank, fault);
        if (here < 0)
            return -1;
        rank += here;
        if (here)
            continue;
        if (!patience_wait(&patience, solo)) {
            solo->missed = solo->self.step;
            meeting_blame_absent(solo, rank, fault);
            return give_up(solo, PHASE_GATHERING, fault);
        }
        if (meeting_look(solo) != PHASE_GATHERING) {
            solo->missed = solo->self.step;
            return meeting_failure(solo, fault);
        }
    }
    /* Only now, so that every rank is there to hear it. */
    solo->missed = -1;
    for (int rank = 1; rank < solo->world_size; rank++) {
        if (check_member(solo, rank, fault) < 0)
            return give_up(solo, PHASE_GATHERING, fault);
    }
    return 0;
}

int solo_lead_begin(struct solo *solo, struct fault *fault)
{
    if (!solo->members)
        solo->members = calloc((size_t)solo->world_size, sizeof *solo->members);
    if (!solo->members)
        return fault_errno(fault, "cannot keep track of %d ranks", solo->world_size);
    solo->members[0] = solo->self;

    int made = meeting_create(solo);
    if (made < 0 && folder_is_full(errno)) {
        meeting_sweep(solo, false);
        made = meeting_create(solo);
    }
    if (made < 0)
        return folder_fault(fault, "cannot begin a save in %s", solo->dir);
    if (gather(solo, fault) < 0) {
        /* What an earlier save left may be why a rank could not write its record. */
        int error = errno;
        meeting_sweep(solo, false);
        errno = error;
        return -1;
    }
    meeting_sweep(solo, true);
    if (meeting_advance(solo, PHASE_GATHERING, PHASE_SAVING) < 0)
        return meeting_failure(solo, fault);
    return 0;
}

/* The first rank from `first` on that is in `state` and dead; else 0. */
static int find_dead(const struct solo *solo, int first, const char *state)
{
    for (int rank = first; rank < solo->world_size; rank++) {
        if (member_life(&solo->members[rank], &solo->self) == LIFE_DEAD &&
            meeting_has(solo, state, rank))
            return rank;
    }
    return 0;
}

/* Waits until no rank is in `state`. A rank has left it only once it shows in another. */
static int await_all(struct solo *solo, const char *state, struct fault *fault)
{
    struct patience patience = patience_start(solo);
    for (int rank = 1; rank < solo->world_size;) {
        if (meeting_has(solo, MEMBER_DONE, rank) || meeting_has(solo, MEMBER_SYNCED, rank)) {
            rank++;
            continue;
        }
        int dead = find_dead(solo, rank, state);
        if (dead || !patience_wait(&patience, solo)) {
            if (dead)
                meeting_blame_dead(solo, dead, fault);
            else
                meeting_blame_slow(solo, rank, fault);
            return give_up(solo, PHASE_SAVING, fault);
        }
        if (meeting_look(solo) != PHASE_SAVING)
            return meeting_failure(solo, fault);
    }
    return 0;
}

static bool is_first_on_host(const struct solo *solo, int rank)
{
    for (int other = rank - 1; other >= 0; other--) {
        if (member_same_host(&solo->members[other], &solo->members[rank]))
            return false;
    }
    return true;
}

/* Our fsync does not reach what other hosts still hold in their caches. */
static int sync_other_hosts(struct solo *solo, struct fault *fault)
{
    for (int rank = 1; rank < solo->world_size; rank++) {
        if (is_first_on_host(solo, rank) &&
            meeting_move(solo, rank, MEMBER_DONE, MEMBER_SYNC) < 0) {
            folder_fault(fault, "cannot reach rank %d through %s", rank, solo->dir);
            return give_up(solo, PHASE_SAVING, fault);
        }
    }
    return await_all(solo, MEMBER_SYNC, fault);
}

static int publish(const struct solo *solo, int dir, const char *name, struct fault *fault)
{
    int64_t step = solo->self.step;
    struct tree_walk walk = { 0 };
    struct name replaced;
    int save = publish_prepare(dir, name, solo->witness, step, &walk, fault);
    if (save < 0)
        return -1;
    int synced = tree_sync(save);
    files_close(save);
    if (synced < 0)
        return folder_fault(fault, "cannot make the save of step %" PRId64 " durable", step);
    return publish_save(&solo->folder, dir, name, step, &replaced, fault);
}

/* A manifest names, near its start, the folder that its save was made in. That tells the adopted
 * save from an older checkpoint of the same step. */
static bool was_published(const struct solo *solo, const char *staging, const char *name)
{
    char start[4096];
    char save[PATH_MAX];
    int checkpoint = tree_open(solo->folder.top, name_of_step(solo->self.step).text);
    if (checkpoint < 0)
        return false;
    meeting_read(checkpoint, NAME_MANIFEST, start, sizeof start);
    files_close(checkpoint);
    text_format(save, sizeof save, "\"%s/%s\"", staging, name);
    return strstr(start, save) != NULL;
}

static int publish_adopted(const struct solo *solo, struct fault *fault)
{
    char staging[PATH_MAX];
    const char *name = name_last(solo->adopt);
    text_format(staging, sizeof staging, "%.*s", (int)(name - solo->adopt) - 1, solo->adopt);
    if (was_published(solo, name_last(staging), name)) {
        if (tree_sync(solo->folder.top) < 0)
            return folder_fault(fault, "cannot sync %s", solo->dir);
        publish_set_latest(&solo->folder, solo->self.step);
        return 0;
    }
    int dir = tree_open(solo->folder.top, staging);
    if (dir < 0)
        return fault_errno(fault, "the save of step %" PRId64 " is lost, so save again: %s",
                           solo->self.step, solo->adopt);
    int result = publish(solo, dir, name, fault);
    files_close(dir);
    return result;
}

static int publish_any(const struct solo *solo, struct fault *fault)
{
    struct name replaced;
    if (publish_finish(&solo->folder, &replaced, fault) < 0)
        return -1;
    if (solo->adopt[0])
        return publish_adopted(solo, fault);
    int saving = folder_make_part(&solo->folder, PART_SAVING);
    if (saving < 0)
        return folder_fault(fault, "cannot open the saves in %s", solo->dir);
    int result = publish(solo, saving, solo->meeting.text, fault);
    files_close(saving);
    return result;
}

int solo_lead_commit(struct solo *solo, struct fault *fault)
{
    if (meeting_look(solo) != PHASE_SAVING)
        return meeting_failure(solo, fault);
    if (await_all(solo, MEMBER_IN, fault) < 0 || sync_other_hosts(solo, fault) < 0)
        return -1;
    if (meeting_advance(solo, PHASE_SAVING, PHASE_PUBLISHING) < 0)
        return meeting_failure(solo, fault);
    if (publish_any(solo, fault) < 0) {
        meeting_fail(solo, PHASE_PUBLISHING, fault);
        return -1;
    }
    meeting_advance(solo, PHASE_PUBLISHING, PHASE_COMMITTED);
    return 0;
}
