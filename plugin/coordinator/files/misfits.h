/* Another program's saves that did not fit. On NFS only close() may have said so, which many
 * programs ignore, and the file may have its full length, with holes in it. */
#ifndef COORDINATOR_FILES_MISFITS_H
#define COORDINATOR_FILES_MISFITS_H

#include "coordinator/files/spare.h"
#include "coordinator/files/watcher.h"

struct misfits {
    int64_t checked; /* the newest stamp that has been looked at */
    int64_t newest;  /* the stamp of the newest that did not fit, or 0 */
    bool saw_holes;  /* in a save that had room */
    bool saw_none;
    bool lacks_room; /* at the last look */
    bool told;
};

/* Has a new survey pass over those that earlier attempts have found. */
int misfits_recall(const struct spare_place *place, struct survey *survey, struct fault *fault);

/* Looks at what the last scan found new, and has the survey pass over what did not fit. `ended`
 * says that the program is not running. */
int misfits_find(struct misfits *misfits, const struct spare_place *place, struct watcher *watcher,
                 bool ended, struct fault *fault);

/* Whether the program's newest save is one. */
bool misfits_have_last(const struct misfits *misfits, const struct watcher *watcher);

#endif
