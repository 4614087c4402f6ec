/* What a folder remembers for the attempts to come. */
#ifndef CORE_MOVES_NOTES_H
#define CORE_MOVES_NOTES_H

#include "coordinator/core/queries/now.h"

void remember(struct attempt *a, struct folder *f);
/* Tells and records that the attempt, a stage or the run of a further dir= starts. */
void announce_start(struct attempt *a, const struct folder *f, const char *what);
void note_start(struct attempt *a, struct folder *f);
void note_save_time(struct attempt *a, struct folder *f, msec_t since);
void note_missed_saves(struct attempt *a);
void note_orderly_stop(struct attempt *a);
/* For when the script has gone on after the folder's ranks. */
void note_run_end(struct attempt *a, struct folder *f);
/* The script has gone on to another program, so the one whose ranks have left was done. */
void note_next_program(struct attempt *a, struct folder *f);
/* Or a hang. Returns true if an older checkpoint is now to be tried. */
bool note_crash(struct attempt *a, struct folder *f);
void note_stop_request(struct attempt *a, bool given);

#endif
