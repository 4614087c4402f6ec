/* The processes that should get the checkpoint signal. */
#ifndef AGENT_CORE_HANDLERS_H
#define AGENT_CORE_HANDLERS_H

#include "agent/core/host.h"
#include "config/values.h"

struct agent;

struct handlers {
    int signal;
    bool signal_given; /* by the user, and not by a default */
    bool by_recipes;   /* theirs take its place; not if the coordinator is too old to know */
    bool delivered;    /* the signal from outside has reached them already */
    char launchers[VALUE_MAX];
};

void handlers_configure(struct agent *agent, const struct message *welcome);
void handlers_note_delivery(struct agent *agent, bool delivered);

/* Marks the topmost process of each branch that really handles the signal, or its recipe's. Returns
 * how many. */
size_t handlers_mark(const struct agent *agent, struct tree *tree, int signal);

/* Returns whether the script traps the signal. */
bool handlers_find_script(const struct agent *agent, int signal, struct process *script);

/* These two answer the order. */
void handlers_count(const struct agent *agent, const struct message *order);
void handlers_signal(const struct agent *agent, const struct message *order);

#endif
