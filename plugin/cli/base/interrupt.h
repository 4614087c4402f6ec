/* Turns Ctrl-C and its like into a flag, for commands that have something to tidy first. */
#ifndef CLI_BASE_INTERRUPT_H
#define CLI_BASE_INTERRUPT_H

#include "util/clock.h"

void interrupt_catch(void);

/* How many have come. */
int interrupt_count(void);

/* Returns early for one. */
void interrupt_sleep(msec_t length);

/* If one has come, dies of it, so that a shell's loop ends too. */
void interrupt_obey(void);

#endif
