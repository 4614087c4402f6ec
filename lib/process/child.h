/* Runs a program for a limited time, and reads its lines. */
#ifndef PROCESS_CHILD_H
#define PROCESS_CHILD_H

#include <stdbool.h>

#include "util/clock.h"

/* Takes a line of output or error, without its newline. Returns true if no more are needed. */
typedef bool child_reader(void *context, char *line);

/* Returns at most a second after `patience`, with the program gone. Fails only if that could not be
 * started. Safe beside other threads, and with signals blocked. */
int child_run(char *const arguments[], char *const variables[], msec_t patience,
              child_reader *reader, void *context);

#endif
