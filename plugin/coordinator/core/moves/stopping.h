/* The steps of a stop: pause the shells, let the programs save and end, then end the shells. */
#ifndef CORE_MOVES_STOPPING_H
#define CORE_MOVES_STOPPING_H

#include "coordinator/core/queries/now.h"

/* Whatever the cause before it, and without a word in the log. */
void stopping_set_cause(struct attempt *a, enum reason reason, bool guessed);
void stopping_want(struct attempt *a, enum reason reason);
/* For the checkpoint signal from outside. */
void stopping_offer(struct attempt *a);
void stopping_call_off(struct attempt *a, bool keep_cause);
/* Calls it off, and refuses the requests that asked for it. */
void stopping_refuse(struct attempt *a, const char *why);

/* The handlers of `signal` count as the program, if it is not 0. */
void stopping_pause(struct attempt *a, const struct way *way, int signal);
void stopping_ask(struct attempt *a, struct message question);
void stopping_drain(struct attempt *a);
void stopping_cut(struct attempt *a);
/* Cuts the attempt, and has no other follow. */
void stopping_give_up(struct attempt *a, const char *why);
/* Does that if the checkpoints of `what`, which is about to start, are gone. Returns whether. */
bool stopping_for_loss(struct attempt *a, const struct folder *f, const char *what);
void stopping_end(struct attempt *a);

void tell_of_stray(struct attempt *a, const char *signal);
/* Passes on the SIGTERMs that are held, or drops them. */
void settle_terms(struct attempt *a, bool pass);
/* The same, unless the cause of one is still to be learned. */
void settle_explained_terms(struct attempt *a, bool pass);

#endif
