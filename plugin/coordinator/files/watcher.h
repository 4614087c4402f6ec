/* Tells what is new among the checkpoints that other programs write in one folder. */
#ifndef COORDINATOR_FILES_WATCHER_H
#define COORDINATOR_FILES_WATCHER_H

#include "coordinator/core/attempt.h"
#include "store/memory.h"
#include "survey/survey.h"

struct watcher {
    struct survey *survey;
    char family[PATH_MAX];         /* of the last one reported */
    char offered_family[PATH_MAX]; /* empty if none of them was offered */
    int64_t offered_step;          /* or that which it loaded; -1 once it has gone beyond */
    bool offer_is_runs;            /* a job has seen it being written */
    int64_t opened_stamp;          /* the newest that there was when it was offered */
};

/* Makes the first scan. */
int watcher_open(struct watcher *watcher, const char *dir, const char *pattern,
                 const struct selection *selection, struct fault *fault);

/* The newest stamp of any candidate, whole or not; 0 if there is none. */
int64_t watcher_newest_stamp(const struct watcher *watcher);

/* The one to resume from, other than `except`; or NULL. */
const struct survey_checkpoint *watcher_choose(const struct watcher *watcher,
                                               const struct selection *selection,
                                               const struct survey_checkpoint *except);

/* Notes which one the program was given. Takes NULL. */
void watcher_offer(struct watcher *watcher, const struct survey_checkpoint *offered);

void watcher_note_load(struct watcher *watcher, int64_t step);

/* Whether it was written since the offer. */
bool watcher_is_new(const struct watcher *watcher, const struct survey_checkpoint *checkpoint);

/* The one that the program would go on from now; or NULL. */
const struct survey_checkpoint *watcher_best(const struct watcher *watcher,
                                             const struct selection *selection);

/* Fills in what the last scan found. The texts last until the next scan. */
void watcher_describe(struct watcher *watcher, const struct selection *selection,
                      struct look_result *found);

#endif
