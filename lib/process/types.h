/* A snapshot of processes, for those who only look at one. */
#ifndef PROCESS_TYPES_H
#define PROCESS_TYPES_H

#include "util/proc.h"

/* Parents come before their children. */
struct tree {
    struct process *at;
    size_t count;
};

#endif
