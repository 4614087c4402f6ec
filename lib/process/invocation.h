/* A command as its user typed it, kept so that it can be run again. */
#ifndef PROCESS_INVOCATION_H
#define PROCESS_INVOCATION_H

#include <limits.h>
#include <stddef.h>
#include <sys/types.h>

struct strings {
    char **at; /* ends in NULL */
    size_t count;
};

struct invocation {
    char program[PATH_MAX];
    struct strings arguments; /* none if the process could not be read */
    struct strings environment;
};

/* Reads what the process was started with, but for the variable `name`. */
void invocation_read(struct invocation *invocation, pid_t pid, const char *name);

/* Runs it with one more NAME=VALUE. Returns only if that fails, with errno. */
void invocation_run(struct invocation *invocation, const char *variable);

#endif
