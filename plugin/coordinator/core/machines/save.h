/* One save, from the first rank's begin to the commit or its abandonment. */
#ifndef CORE_MACHINES_SAVE_H
#define CORE_MACHINES_SAVE_H

#include "coordinator/core/base/out.h"

struct client;
struct group;
struct rank;

enum save_state {
    SAVE_NONE,
    SAVE_WRITING,
    SAVE_FLUSHING,
    SAVE_COMMITTING,
    SAVE_DURABLE
};

enum part {
    PART_OUT,
    PART_WAITING,
    PART_WRITING,
    PART_DONE,
    PART_FLUSHING,
    PART_GONE,
    PART_COUNT
};

/* A rank's share in it. */
struct share {
    enum part part;
    int64_t refused_step; /* of a save that failed before it came, or -1 */
    int64_t entry_step;   /* at the last glance while the others were in the save */
    unsigned entry_glances;
    bool was_turned_away; /* from the save of its last order, which it came back to too late */
};

/* What some ranks have already been told of a commit, by a coordinator before us. */
enum answer {
    ANSWER_NONE,
    ANSWER_CONTINUE,
    ANSWER_STOP
};

/* What outlasts a save. */
struct save_history {
    unsigned folder;
    msec_t closed_at;
    msec_t failed_from;  /* when the last abandoned one began, or 0 */
    char why[FAULT_MAX]; /* it was abandoned */
    bool has_checkpoint;
    uint32_t published; /* the last save that a coordinator before us published, or 0 */
};

struct save {
    enum save_state state;
    uint32_t id;
    int64_t step;
    enum reason reason; /* REASON_NONE: unasked */
    int64_t flags;      /* of autoresume_begin */
    bool failed;
    bool hurried; /* unasked, while a stop waits for its vote: the ranks may not train on from it */
    bool let_in_late; /* it has failed only because some ranks came back late */
    bool said_stuck;
    bool folder_asked;
    enum answer answer;
    int parts[PART_COUNT];
    msec_t began;
    msec_t patient_since;
    msec_t glanced;
    char path[PATH_MAX];
    struct save_history history;
};

bool save_is_open(const struct save *save);
bool save_is_being_committed(const struct save *save);
bool save_is_in_background(const struct save *save);
/* Whether it was asked for, and the ranks have not trained on from it. */
bool save_holds_ranks(const struct save *save);
struct message save_go(const struct save *save);

void save_place(struct save *save, unsigned folder, bool has_checkpoint);
void save_note_published(struct save *save, uint32_t id);
void save_open(struct save *save, struct out *out, const struct group *group, struct message go,
               bool stopping);
/* Takes up the one that was under way when the coordinator before us died. Returns whether the
 * ranks had been told to stop. */
bool save_recover(struct save *save, struct out *out, const struct group *group, bool stopping,
                  bool was_paused);

/* Returns false, having refused it, if the others have given up the save that it begins. */
bool save_admit(struct save *save, struct out *out, struct rank *rank, int64_t step);
void save_forgive(struct rank *rank);
void save_enter(struct save *save, struct rank *rank, int64_t flags);
void save_ask_for_folder(struct save *save, struct out *out, const struct group *group,
                         const struct rank *rank, int64_t step);
void save_take_request(struct save *save, struct out *out, struct rank *rank,
                       const struct message *request);
void save_lose_rank(struct save *save, struct out *out, struct rank *rank,
                    const struct client *client);
void save_take_error(struct save *save, struct out *out, const char *error);
/* That of the folder to write in, or that of the checkpoint once it is `committed`. */
void save_take_path(struct save *save, const char *path, bool committed);
void save_say_stuck(struct save *save, struct out *out);

/* Returns true once all is written, and the commit is to be made. `node` is ours. */
bool save_await_writers(struct save *save, struct out *out, const struct group *group,
                        const char *node);
/* For one that has failed. Returns true once it is closed. */
bool save_wind_up(struct save *save, struct out *out, const struct group *group);
void save_conclude(struct save *save, struct out *out, const struct group *group, bool stop);

#endif
