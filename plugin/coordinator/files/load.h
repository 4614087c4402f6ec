/* Tells whether another program has loaded its checkpoint, from the files that were read before
 * it first saved. */
#ifndef COORDINATOR_FILES_LOAD_H
#define COORDINATOR_FILES_LOAD_H

#include "survey/survey.h"
#include "survey/table.h"

enum load_state {
    LOAD_UNKNOWN, /* none was offered, or it is too late to tell */
    LOAD_AWAITED,
    LOAD_SEEN,
    LOAD_SKIPPED, /* it has begun to save in the offer's place, with none of it read */
};

/* A zeroed one is unknown. */
struct load {
    enum load_state state;
    bool insists;     /* without it, no load is ever taken to be skipped */
    bool is_opaque;   /* we do not know the offer's format */
    struct table old; /* the files that it could load, with their checkpoints' steps */
    char family[PATH_MAX];
    int64_t run_began;    /* or 0, if the offer is older than the run */
    int64_t stamp, bytes; /* of the offer */
    int64_t newest;       /* the stamp of anything that was there then */
    char name[PATH_MAX];  /* the file that it loaded, or the checkpoint that it saved instead */
    int64_t step;
};

/* What is older than `run_began` does not count, unless the offer is. */
void load_await(struct load *load, const struct survey *survey,
                const struct survey_checkpoint *offer, int64_t run_began, bool insists);

/* After each scan of `dir`. */
void load_follow(struct load *load, const char *dir, const struct survey *survey);

/* While it is awaited: a new checkpoint with the offer's kind of name in another folder, or NULL.
 * That is a further training, or the same one begun again. */
const struct survey_checkpoint *load_find_namesake(const struct load *load,
                                                   const struct survey *survey);
/* Whether its writer's reads would have been seen too. */
bool load_saw_written(const char *dir, const struct survey_checkpoint *checkpoint);
void load_give_up(struct load *load, const char *saved);

void load_clear(struct load *load);

#endif
