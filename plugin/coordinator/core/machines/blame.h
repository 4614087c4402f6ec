/* After a step, a crash or a hang: which nodes are at fault, because they are dead or a GPU is. */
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
    struct round roll_call;
    int answers_owed;
    bool had_suspects;             /* in the last check */
    char suspects[NODES_TEXT_MAX]; /* their agents have left without a farewell */
    char vanished[NODES_TEXT_MAX]; /* no kernel has closed their agents' links */
    char unproven[NODES_TEXT_MAX]; /* those, while Slurm is asked about them */
    char dead[NODES_TEXT_MAX];
    char faulty[NODES_TEXT_MAX]; /* the dead, and others */
};

/* `broken` tells that its link was not closed, but reset or timed out. */
void blame_lose_agent(struct blame *blame, const struct agent *agent, bool broken);
void blame_greet_agent(struct blame *blame, const struct agent *agent);
bool blame_take_answer(struct blame *blame, const struct agent *agent, const struct message *done);
void blame_nodes(struct blame *blame, const char *nodes);
/* Those that have not answered the last round. */
void blame_silent(struct blame *blame, const struct round *round, const struct agents *agents);

/* Each takes its check a step further, and returns whether that is done. */
bool blame_await_nodes(struct blame *blame, struct out *out, const struct agents *agents,
                       bool after_crash, bool of_all);
bool blame_await_gpus(struct blame *blame, struct out *out, msec_t last_call);

/* Unless Slurm has `shown` the nodes, their links are all the evidence that there is. */
void blame_take_nodes(struct blame *blame, const char *dead, bool shown);
/* `failed` is NULL if no GPU is to be blamed. */
void blame_take_gpus(struct blame *blame, const char *failed);
void blame_doubt_nodes(struct blame *blame);
/* For when no fault was found, and the attempt goes on. */
void blame_reset(struct blame *blame);

#endif
