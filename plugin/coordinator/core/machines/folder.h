/* The job's folder, a stage's or a further dir='s, with the machines that work in it. */
#ifndef CORE_MACHINES_FOLDER_H
#define CORE_MACHINES_FOLDER_H

#include "coordinator/core/machines/hang.h"
#include "coordinator/core/machines/pace.h"
#include "coordinator/core/machines/stage.h"
#include "coordinator/core/machines/watch.h"

#define FOLDER_NAME_MAX (STAGE_MAX + CLAIM_NAME_MAX)

enum folder_state {
    FOLDER_CLOSED,
    FOLDER_OPENING,
    FOLDER_OPEN
};

/* What the program is to load. */
struct offer {
    char path[PATH_MAX]; /* or empty */
    int64_t step;
    bool ours;     /* it is one for the handshake */
    bool is_start; /* the PATH of --ckpt-from */
    bool has_older;
};

/* What has happened in it since it was opened. */
struct visit {
    msec_t started_at;
    msec_t trained_at;    /* when a step past the offered one was first seen, or 0 */
    int64_t trained_step; /* that step */
    msec_t unasked_at;    /* when a checkpoint that we had not asked for was first seen, or 0 */
    bool begun;           /* its start is on record */
    bool saved;
    bool left_behind; /* ranks have since attached to another with the same base */
    bool has_unnamed; /* a rank has attached with no dir= */
    bool is_named;    /* by a dir= */
    bool knows_alike; /* so is a run whose dir= differs only by a date */
};

struct folder {
    enum folder_state state;
    unsigned index;
    char name[FOLDER_NAME_MAX]; /* its path below the job's */
    struct folder *base;        /* itself; for a further dir=, the job's or the stage's */
    char dir[PATH_MAX];
    char run_id[64];
    char staging[PATH_MAX];
    struct offer offer;
    struct visit visit;
    char latest[PATH_MAX];
    int64_t latest_step;
    msec_t saved_at;   /* when our last commit was done, or 0 */
    msec_t saved_from; /* when that save began */
    msec_t counted_at; /* up to when memory.run_time counts */
    struct memory memory;

    struct group group;
    struct vote vote;
    struct save save;
    struct watch watch;
    struct hang hang;
    struct pace pace;
    struct stage stage;
};

struct folder_list {
    struct folder *all[FOLDERS_MAX + 1]; /* ends in NULL */
    unsigned count;
    msec_t timed_at; /* up to when memory.job_time counts */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `f` is being declared. */
#define EACH_OF(folders, f)                                                                        \
    for (struct folder *f = (folders)->all[0]; f; f = (folders)->all[f->index + 1])
/* NOLINTEND(bugprone-macro-parentheses) */

bool folder_is_open(const struct folder *f);
/* This job has had a checkpoint in it, and now has none to offer. */
bool folder_has_lost_all(const struct folder *f);
/* The last step that was saved, or -1; and the last that was seen or saved. */
int64_t folder_saved_step(const struct folder *f);
int64_t folder_step(const struct folder *f);
/* Its program has taken the last step of its total, and so polls no more. */
bool folder_is_past_total(const struct folder *f);
/* From when the next periodic checkpoint is counted. */
msec_t folder_periodic_since(const struct folder *f);

struct folder *folder_list_find(const struct folder_list *folders, const char *name);
/* Opens it anew, if it is open. NULL if there is no room for it. */
struct folder *folder_list_open(struct folder_list *folders, struct out *out, const char *name);
/* Opens it only if it is new. */
struct folder *folder_list_need(struct folder_list *folders, struct out *out, const char *name);
/* Has its memory written, with the time that has passed. */
void folder_list_remember(struct folder_list *folders, struct out *out, struct folder *f,
                          int stalls);

/* `opening` is NULL if it could not be opened. */
void folder_take_opening(struct folder *f, const struct opening *opening, msec_t now);
void folder_expire(struct folder *f);
void folder_set_base(struct folder *f, struct folder *base);
void folder_begin(struct folder *f, msec_t now);
void folder_end_risk(struct folder *f, msec_t now);
void folder_note_commit(struct folder *f, msec_t now);
void folder_note_step(struct folder *f, int64_t step, msec_t now);
void folder_note_checkpoint(struct folder *f, bool asked, msec_t now);
void folder_note_attach(struct folder *f);
void folder_note_named(struct folder *f);
void folder_note_unnamed(struct folder *f);
void folder_note_alike(struct folder *f);

#endif
