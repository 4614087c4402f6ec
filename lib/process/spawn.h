/* Starts a program that inherits nothing of ours. */
#ifndef PROCESS_SPAWN_H
#define PROCESS_SPAWN_H

#include <stdbool.h>
#include <sys/types.h>

struct spawn {
    char *const *arguments; /* the first is looked up in PATH, unless it has a slash */
    char *const *variables;
    int input; /* 0 for /dev/null */
    int output;
    int errors;
    bool own_group;
};

/* The program has no other descriptor than these three, and blocks and ignores no signal.
 * Returns its pid, or -1. Safe beside other threads. */
pid_t spawn_clean(const struct spawn *spawn);

#endif
