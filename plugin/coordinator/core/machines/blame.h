/* After a crash or a hang: which nodes are at fault, because they are dead or a GPU is. */
#ifndef CORE_MACHINES_BLAME_H
#define CORE_MACHINES_BLAME_H

#include "coordinator/core/base/round.h"

#define NODES_TEXT_MAX 512

enum nodes_check {
    NODES_UNCHECKED,
    NODES_ROLL_CALL,
    NODES_CHECKING,
    NODES_CHECKED
};

enum gpus_check {
    GPUS_UNCHECKED,
    GPUS_CHECKING,
    GPUS_CHECKED,
    GPUS_BLAMED
};

/* Lists of nodes are parted by commas. */
struct blame {
    enum nodes_check nodes;
    enum gpus_check gpus;
    msec_t nodes_until;
    msec_t gpus_until;
    char suspects[NODES_TEXT_MAX]; /* their agents have vanished */
    char faulty[NODES_TEXT_MAX];
};

void blame_suspect(struct blame *blame, const char *node);
void blame_nodes(struct blame *blame, const char *nodes);
/* Those that have not answered the last round. */
void blame_silent(struct blame *blame, const struct round *round, const struct agents *agents);

/* Each takes its check a step further, and returns whether that is done. */
bool blame_await_nodes(struct blame *blame, struct out *out, struct round *round,
                       const struct agents *agents);
bool blame_await_gpus(struct blame *blame, struct out *out, msec_t last_call);

void blame_take_nodes(struct blame *blame, const char *dead);
/* `failed` is NULL if no GPU is to be blamed. */
void blame_take_gpus(struct blame *blame, const char *failed);
void blame_doubt_nodes(struct blame *blame);
/* For when no fault was found, and the attempt goes on. */
void blame_reset(struct blame *blame);

#endif
