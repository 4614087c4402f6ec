/* A meeting: the folder through which the ranks agree on one save.
 *
 * Rank 0 makes a fresh one for each save and names it in MEETING_POINTER. Its phase, and the state
 * of each rank, are the names of files, so each change is one rename: that needs no lock and no
 * free space, and of two ranks that race to end a phase exactly one succeeds. Only its living rank
 * 0 moves a meeting forward, so joining one that a killed run left behind is harmless. */
#ifndef SOLO_MEETING_H
#define SOLO_MEETING_H

#include <stddef.h>

#include "solo/member.h"
#include "solo/solo.h"
#include "store/base/folder.h"
#include "util/clock.h"

#define MEETING_POINTER "meeting"
#define MEETING_STEM "solo"
#define MEETING_LEADER "leader" /* rank 0's record, under a name that stays */

/* In the order in which they can follow each other. */
enum phase {
    PHASE_GATHERING,
    PHASE_REFUSED, /* ends PHASE_GATHERING */
    PHASE_SAVING,
    PHASE_PUBLISHING,
    PHASE_ABORTED, /* ends either of the two above */
    PHASE_COMMITTED,
    PHASE_GONE,
};

#define MEMBER_IN "in"         /* has come, and may be writing */
#define MEMBER_LATE "late"     /* came for a save that the others gave up on */
#define MEMBER_DONE "done"     /* writes no more */
#define MEMBER_SYNC "sync"     /* is asked to sync its host */
#define MEMBER_SYNCED "synced" /* has done so */

struct solo {
    char dir[PATH_MAX];
    int rank;
    int world_size;
    msec_t timeout;
    int64_t missed; /* see struct member */
    int witness;    /* see durable_witness */

    /* The save under way. */
    bool saving;
    struct member self;
    struct name meeting;
    char adopt[PATH_MAX];
    struct member *members; /* rank 0 only: everyone's */

    /* Open only during a call. */
    struct folder folder;
    int room; /* the meeting's folder */
};

/* Opens solo->meeting anew, which also makes a network file system look again. */
enum phase meeting_look(struct solo *solo);

/* Makes solo->meeting, in PHASE_GATHERING. */
int meeting_create(struct solo *solo);

/* The folder that the ranks fill. */
void meeting_save_path(const struct solo *solo, char path[PATH_MAX]);

int meeting_advance(const struct solo *solo, enum phase from, enum phase to);

/* Writes a file that others see whole or not at all. */
int meeting_post(int dir, const char *name, const void *data, size_t size);

/* Reads a small text; "" if there is none. */
void meeting_read(int dir, const char *name, char *text, size_t size);

struct name meeting_member(const char *state, int rank);
bool meeting_has(const struct solo *solo, const char *state, int rank);
int meeting_move(const struct solo *solo, int rank, const char *from, const char *to);

/* Ends phase `from` for all ranks, giving them the fault. Fails if the phase had ended already. */
int meeting_fail(struct solo *solo, enum phase from, const struct fault *fault);

/* Sets the fault to why the meeting has failed or is gone, and returns -1. */
int meeting_failure(struct solo *solo, struct fault *fault);

/* These set the fault and return -1. */
int meeting_blame_absent(const struct solo *solo, int rank, struct fault *fault);
int meeting_blame_late(const struct solo *solo, struct fault *fault);
int meeting_blame_slow(const struct solo *solo, int rank, struct fault *fault);
int meeting_blame_dead(const struct solo *solo, int rank, struct fault *fault);

/* Leaves a failed save. The last rank out deletes what was written. */
void meeting_leave(struct solo *solo);

/* Deletes what earlier meetings left, except those of another living program. */
void meeting_sweep(const struct solo *solo, bool meetings_too);

struct patience {
    msec_t pause;
    msec_t next_check;
    int64_t written; /* a measure of the save at that check; -1 before the first */
};

struct patience patience_start(const struct solo *solo);

/* Sleeps a little. False once the time-out is over and the save is not growing. */
bool patience_wait(struct patience *patience, const struct solo *solo);

/* Rank 0's side, and the side of the others. */
int solo_lead_begin(struct solo *solo, struct fault *fault);
int solo_lead_commit(struct solo *solo, struct fault *fault);
int solo_follow_begin(struct solo *solo, struct fault *fault);
int solo_follow_commit(struct solo *solo, struct fault *fault);

#endif
