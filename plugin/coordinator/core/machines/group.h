/* The ranks that share a folder: who is here, and who should be. */
#ifndef CORE_MACHINES_GROUP_H
#define CORE_MACHINES_GROUP_H

#include "coordinator/core/base/agents.h"
#include "coordinator/core/machines/save.h"
#include "coordinator/core/machines/vote.h"

/* What a coordinator before us last told a rank. */
struct last_order {
    enum standing standing;
    uint32_t save;
    int64_t step;
    enum reason reason;
    int64_t flags;
    int64_t begun; /* the step of its last begin that was answered, or -1 */
};

struct rank {
    struct client *client; /* NULL while it is absent */
    int64_t fingerprint;   /* of its command line; 0 if it has never been here */
    int64_t dir;           /* a hash of the dir= that it last gave, or 0 */
    int64_t step;          /* as last read, or -1 */
    int64_t sign;          /* what its process was doing then */
    int64_t device_bytes;  /* the most GPU memory that it has had in use */
    bool left;
    bool busy;
    uint8_t unanswered; /* glances */
    struct last_order last_order;
    struct ballot ballot;
    struct share share;
};

struct group {
    struct rank *ranks;
    int size;
    int present;
    int left;
    bool stopped;      /* its ranks were told to stop */
    msec_t recover_by; /* while its ranks come back after a restart; else 0 */
    msec_t formed_at;
    msec_t left_at;       /* when a rank last ended */
    int64_t device_bytes; /* the sum of its ranks' */
    bool said_missing;
    bool spans_nodes;
    char first_node[NODE_NAME_MAX];
    int first_left;                /* the rank that ended first, if `left` */
    char first_out[NODE_NAME_MAX]; /* the node whose rank ended or hung first */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `r` is being declared. */
#define EACH_RANK(group, r)                                                                        \
    for (struct rank *r = (group)->ranks; r && r < (group)->ranks + (group)->size; r++)
/* NOLINTEND(bugprone-macro-parentheses) */

struct ranks_text {
    char text[128];
};

/* "rank 3", "ranks 0-2, 5". */
struct ranks_text group_name(const struct group *group, bool (*chosen)(const struct rank *));
bool rank_is_absent(const struct rank *rank);
const char *rank_node(const struct rank *rank);

/* Its ranks have been here, and have all left. */
bool group_is_gone(const struct group *group);
bool group_is_partial(const struct group *group);
bool group_can_vote(const struct group *group);
void group_send(const struct group *group, struct out *out, struct message message);

int group_form(struct group *group, int size, msec_t now);
struct rank *group_seat(struct group *group, struct client *client, const struct message *request);
void group_unseat(struct group *group, struct rank *rank, int64_t last_step, msec_t now);
/* Returns whether the rank has more on its GPUs than ever. */
bool group_take_report(struct group *group, struct rank *rank, const struct message *report);
void group_glance(struct group *group, struct out *out);
void group_await_rejoins(struct group *group, msec_t until);
void group_set_stopped(struct group *group, bool stopped);
void group_suspect(struct group *group, const struct rank *rank);
void group_say_missing(struct group *group, struct out *out);
void rank_forget_program(struct rank *rank);
void rank_set_dir(struct rank *rank, int64_t dir);

#endif
