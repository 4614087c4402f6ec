/* The side of every rank but 0 in a save with no coordinator. Runs in the user's program. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "solo/meeting.h"
#include "store/base/durable.h"
#include "util/files.h"
#include "util/text.h"

#define PROBE_EVERY (5 * SECOND)

struct visit {
    bool joined;
    bool led; /* its rank 0 was seen alive, so it is no leftover */
};

static enum life leader_life(const struct solo *solo)
{
    struct member leader;
    if (!member_read(solo->room, MEETING_LEADER, &leader))
        return LIFE_UNKNOWN;
    return member_life(&leader, &solo->self);
}

static struct name read_pointer(const struct solo *solo)
{
    struct name name;
    int own = tree_open(solo->folder.top, NAME_OWN);
    meeting_read(own, MEETING_POINTER, name.text, sizeof name.text);
    files_close(own);
    if (!text_starts_with(name.text, MEETING_STEM ".") || strchr(name.text, '/'))
        name.text[0] = '\0';
    return name;
}

static int join(struct solo *solo, struct visit *visit, struct fault *fault)
{
    if (meeting_look(solo) != PHASE_GATHERING || meeting_has(solo, MEMBER_IN, solo->rank) ||
        leader_life(solo) == LIFE_DEAD)
        return 0;
    unlinkat(solo->room, meeting_member(MEMBER_LATE, solo->rank).text, 0);
    visit->joined = meeting_post(solo->room, meeting_member(MEMBER_IN, solo->rank).text,
                                 &solo->self, sizeof solo->self) == 0;
    if (visit->joined || errno == ENOENT || errno == ESTALE)
        return 0;
    folder_fault(fault, "rank %d cannot join the save in %s", solo->rank, solo->dir);
    meeting_fail(solo, PHASE_GATHERING, fault);
    return -1;
}

static int first_absent(const struct solo *solo)
{
    for (int rank = 1; rank < solo->world_size; rank++) {
        if (!meeting_has(solo, MEMBER_IN, rank))
            return rank;
    }
    return 0;
}

/* Returns 1 once the save has begun, 0 while it has not, or -1. */
static int attend(struct solo *solo, struct visit *visit, struct fault *fault)
{
    enum life life = leader_life(solo);
    visit->led |= life == LIFE_ALIVE;
    switch (meeting_look(solo)) {
    case PHASE_GATHERING:
        if (meeting_has(solo, MEMBER_LATE, solo->rank))
            return meeting_blame_late(solo, fault);
        return visit->led && life == LIFE_DEAD ? meeting_blame_dead(solo, 0, fault) : 0;
    case PHASE_REFUSED:
        solo->missed = first_absent(solo) ? solo->self.step : -1;
        return meeting_failure(solo, fault);
    case PHASE_GONE:
        return 0;
    default:
        solo->missed = -1;
        return 1;
    }
}

/* Returns 0 if rank 0 was just quicker. */
static int stop_waiting(struct solo *solo, const struct visit *visit, struct fault *fault)
{
    solo->missed = solo->self.step;
    int absent = visit->joined ? first_absent(solo) : 0;
    meeting_blame_absent(solo, absent, fault);
    if (absent && !visit->led)
        fault_set(fault, ETIMEDOUT, "%s (rank 0 may be missing too)", fault->text);
    if (!visit->joined || meeting_fail(solo, PHASE_GATHERING, fault) == 0)
        return -1;
    enum phase phase = meeting_look(solo);
    errno = ETIMEDOUT;
    return phase == PHASE_GATHERING || phase == PHASE_GONE ? -1 : 0;
}

/* Where nothing can be written, rank 0 can neither call a meeting nor say so. */
static int probe_storage(struct solo *solo, struct fault *fault)
{
    struct name name = name_unique("probe");
    if (tree_write(solo->folder.own, name.text, "\n", 1, false) == 0 ||
        !folder_may_recover(errno)) {
        unlinkat(solo->folder.own, name.text, 0);
        return 0;
    }
    solo->missed = solo->self.step;
    return folder_fault(fault, "rank %d cannot begin a save in %s", solo->rank, solo->dir);
}

int solo_follow_begin(struct solo *solo, struct fault *fault)
{
    struct patience patience = patience_start(solo);
    struct visit visit = { 0 };
    msec_t probe_at = clock_now() + PROBE_EVERY;
    solo->meeting.text[0] = '\0';
    for (;;) {
        /* Read first: by the time that it names a later meeting, ours has its verdict. */
        struct name current = read_pointer(solo);
        int begun = visit.joined ? attend(solo, &visit, fault) : 0;
        if (begun)
            return begun < 0 ? -1 : 0;
        if (current.text[0] && strcmp(current.text, solo->meeting.text) != 0) {
            solo->meeting = current;
            visit = (struct visit){ 0 };
        }
        if (!visit.joined && join(solo, &visit, fault) < 0)
            return -1;
        if (!visit.joined && clock_now() >= probe_at) {
            if (probe_storage(solo, fault) < 0)
                return -1;
            probe_at = clock_now() + PROBE_EVERY;
        }
        if (!patience_wait(&patience, solo) && stop_waiting(solo, &visit, fault) < 0)
            return -1;
    }
}

static int sync_host(const struct solo *solo, struct fault *fault)
{
    char save[PATH_MAX];
    meeting_save_path(solo, save);
    /* The coordinator may have published an adopted save just before it died. */
    bool written = durable_host(save, solo->witness) == 0 || (errno == ENOENT && solo->adopt[0]);
    if (written && meeting_move(solo, solo->rank, MEMBER_SYNC, MEMBER_SYNCED) == 0)
        return 0;
    return folder_fault(fault, "rank %d cannot make the save of step %" PRId64 " durable",
                        solo->rank, solo->self.step);
}

static int first_unfinished(const struct solo *solo)
{
    for (int rank = 1; rank < solo->world_size; rank++) {
        if (meeting_has(solo, MEMBER_IN, rank) || meeting_has(solo, MEMBER_SYNC, rank))
            return rank;
    }
    return 0;
}

/* One turn of waiting for rank 0's verdict. */
static int wait_turn(const struct solo *solo, struct patience *patience, struct fault *fault)
{
    if (meeting_has(solo, MEMBER_SYNC, solo->rank))
        return sync_host(solo, fault);
    if (leader_life(solo) == LIFE_DEAD)
        return meeting_blame_dead(solo, 0, fault);
    if (!patience_wait(patience, solo))
        return meeting_blame_slow(solo, first_unfinished(solo), fault);
    return 0;
}

int solo_follow_commit(struct solo *solo, struct fault *fault)
{
    enum phase phase = meeting_look(solo);
    if (phase == PHASE_SAVING && meeting_move(solo, solo->rank, MEMBER_IN, MEMBER_DONE) < 0) {
        folder_fault(fault, "rank %d cannot finish its save in %s", solo->rank, solo->dir);
        meeting_fail(solo, phase, fault);
        return -1;
    }
    struct patience patience = patience_start(solo);
    while (phase == PHASE_SAVING || phase == PHASE_PUBLISHING) {
        int turn = wait_turn(solo, &patience, fault);
        int error = errno;
        /* Once rank 0 is publishing, the outcome is for it alone to decide. */
        if (turn < 0 && phase == PHASE_SAVING && meeting_fail(solo, phase, fault) == 0)
            return -1;
        enum phase next = meeting_look(solo);
        errno = error;
        if (turn < 0 && next == phase)
            return -1;
        if (next != phase)
            patience = patience_start(solo);
        phase = next;
    }
    return phase == PHASE_COMMITTED ? 0 : meeting_failure(solo, fault);
}
