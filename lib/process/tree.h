/* A snapshot of the processes below this one. */
#ifndef PROCESS_TREE_H
#define PROCESS_TREE_H

#include "process/types.h"

/* A set of processes, in the order in which they were added. */
struct process_set {
    struct process_id *at;
    size_t count;
};

/* Leaves out `except` and what is below it. */
void tree_read(struct tree *tree, pid_t except);
void tree_free(struct tree *tree);

/* Returns false if it was there already. */
bool set_add(struct process_set *set, struct process_id id);
void set_clear(struct process_set *set);
bool set_any_alive(const struct process_set *set);

/* Signals those that are still there, the last added first. */
void set_signal(const struct process_set *set, int signal);

#endif
