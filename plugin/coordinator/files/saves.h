/* Which files make up another program's save, and whether all of them have been written. */
#ifndef COORDINATOR_FILES_SAVES_H
#define COORDINATOR_FILES_SAVES_H

#include "coordinator/files/save_set.h"
#include "survey/survey.h"

struct saves {
    struct save_set last; /* that was complete */
    msec_t partial_since; /* or 0 */
};

enum save_news {
    SAVE_NONE,
    SAVE_PARTIAL, /* some of its usual files are still to come */
    SAVE_UNSURE,  /* or one that came with the save before may */
    SAVE_COMPLETE,
};

/* `best` is the newest whole checkpoint in `dir`, or NULL. With `ended`, nothing more will come. */
enum save_news saves_follow(struct saves *saves, const char *dir,
                            const struct survey_checkpoint *best, bool ended);

/* Whether one of that checkpoint's files, or of the last save's, is open for writing. */
bool saves_are_held(const struct saves *saves, const char *dir,
                    const struct survey_checkpoint *newest);

#endif
