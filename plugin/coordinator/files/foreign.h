/* Follows a program that does not use our library through its saves in one folder. */
#ifndef COORDINATOR_FILES_FOREIGN_H
#define COORDINATOR_FILES_FOREIGN_H

#include "coordinator/core/attempt.h"
#include "coordinator/files/load.h"
#include "coordinator/files/misfits.h"
#include "coordinator/files/spare.h"

struct folders;
struct kept_folder;

struct foreign {
    struct spare_place place;
    struct load load;
    struct saves saves;
    struct misfits misfits;
    int64_t bytes; /* of the last save */
    bool is_fresh; /* that save was made in this attempt */
    char advice[1024];
    bool may_stray;   /* the attempt began on an interrupted training, and has not yet */
    bool has_strayed; /* the attempt before */
    bool
        has_progress; /* a save without a step has come since the last look of the attempt before */
    bool said_elsewhere;
};

/* Opens the watcher, once what an earlier attempt tore has been put right. */
int foreign_open(struct folders *folders, struct kept_folder *kept, bool has_own,
                 struct fault *fault);

/* The program is about to start, and is given `offer`, which may be NULL. */
void foreign_begin(struct folders *folders, struct kept_folder *kept,
                   const struct survey_checkpoint *offer);

int foreign_look(struct folders *folders, struct kept_folder *kept, enum look look,
                 struct look_result *found, struct fault *fault);

/* The program has ended. */
void foreign_close(struct folders *folders, struct kept_folder *kept, bool has_finished);

#endif
