/* What a run learns and remembers, beside its checkpoints. */
#ifndef STORE_MEMORY_H
#define STORE_MEMORY_H

#include <limits.h>

#include "store/types.h"
#include "util/fault.h"

/* What choosing among other programs' checkpoints needs. Stamps are file times. */
struct selection {
    /* For as long as the run id lasts: */
    char family[PATH_MAX];
    char seen[PATH_MAX]; /* the last that a job saw being written */
    char home[PATH_MAX]; /* where an array's task saves, if not in its own folder */
    int64_t since;       /* those up to this stamp are from before --ckpt-from */
    bool afresh;         /* the run began with --ckpt-from=none */
    char parent_run[64]; /* of a stage: the run that it is part of */
    /* For one job: */
    bool midway;      /* the last save was no program's only one, or answered the signal */
    bool strayed;     /* the last attempt saved under a new name, and had loaded nothing */
    int64_t rejected; /* the stamp of one that killed the attempts which loaded it */
};

struct store;

/* Returns whether this job has remembered anything here before, or -1. Nothing here is needed to
 * keep a checkpoint safe, so a damaged file is an empty one. */
int store_recall(const struct store *store, struct memory *memory, struct selection *selection,
                 struct fault *fault);

/* The same for anybody, and whoever owns the folder. What cannot be read is empty. */
void store_peek_selection(const char *dir, struct selection *selection);

int store_remember(const struct store *store, const struct memory *memory,
                   const struct selection *selection, struct fault *fault);

#endif
