/* A program whose output is read, for a limited time. Safe beside other threads, and with signals
 * blocked. */
#ifndef PROCESS_CHILD_H
#define PROCESS_CHILD_H

#include "process/spawn.h"
#include "util/clock.h"

struct child {
    pid_t pid;
    bool own_group;
    int output;
};

/* Its output goes to a pipe, and so do its errors if spawn.errors is -1. */
int child_start(struct child *child, struct spawn spawn);

/* As read(), but fails with ETIMEDOUT at the deadline. */
ssize_t child_read(const struct child *child, char *data, size_t size, msec_t deadline);

/* Waits for it, and kills it at the deadline, with its own group. Returns its wait status, or -1.
 * Keeps errno. */
int child_end(const struct child *child, msec_t deadline);

/* Takes a line of output or error, without its newline. Returns true if no more are needed. */
typedef bool child_reader(void *context, char *line);

/* All three, line by line. Returns at most a second after `patience`, with the program gone. Fails
 * only if that could not be started. */
int child_run(char *const arguments[], char *const variables[], msec_t patience,
              child_reader *reader, void *context);

#endif
