/* A spare of another program's last whole checkpoint, for when that program tears it or rotates it
 * away. Nothing of the program's is ever deleted. */
#ifndef COORDINATOR_FILES_SPARE_H
#define COORDINATOR_FILES_SPARE_H

#include "coordinator/files/saves.h"
#include "util/say.h"

struct spare_place {
    char dir[PATH_MAX];  /* the run's folder, which has the spare */
    char home[PATH_MAX]; /* the program's: the same, but for some arrays */
    const char *job_dir; /* which has the status: the same, but for a stage */
    char run_id[64];
    sayer *tell;
};

/* Notes that this is the last save, and has the spare made of it in the background. */
void spare_keep(const struct spare_place *place, const struct save_set *set);
/* Only notes it. */
void spare_note(const struct spare_place *place, const struct save_set *set);
void spare_recall(const struct spare_place *place, struct save_set *set);

/* For when the checkpoints are gone. */
void spare_tell_where(const struct spare_place *place);

/* Gives the spare up if the next save could want its room. */
void spare_mind_room(const struct spare_place *place, int64_t bytes);
/* Moves it to the trash, with the note of the last save. */
void spare_drop(const struct spare_place *place);

/* Dates by the file server's clock. What is written after the first is this job's doing. What is
 * written before the second is all that the program meant to write. */
#define SPARE_BEGAN "began"
#define SPARE_ENDED "ended"
#define SPARE_FULL "full" /* there was no room, and so no status could be written */
void spare_date(const struct spare_place *place, const char *moment);

/* While the program is not running. Sets aside what a job has torn, or has saved without having
 * loaded, and puts the spare back if the last save has suffered. Returns whether anything moved.
 * Sets `mixed` to the stamp of a save that is half one and half another, and has to stay. */
bool spare_repair(const struct spare_place *place, const struct survey *survey, int64_t *mixed);

#endif
