/* Finds our checkpoints in a folder, orders them and judges them. Reads only. */
#ifndef STORE_CHECKPOINTS_H
#define STORE_CHECKPOINTS_H

#include "store/base/folder.h"
#include "store/manifest.h"

enum verdict {
    VERDICT_OPEN, /* not judged */
    VERDICT_WHOLE,
    VERDICT_TORN,
};

struct found {
    int64_t step;
    bool ready; /* still in PART_READY */
    bool kept;
    enum record_state state;  /* of the manifest */
    struct manifest manifest; /* without one, judging fills in time, files and bytes */
    int rank;                 /* the higher, the newer; sequence and step break ties */
    enum verdict verdict;
    bool checked; /* its contents too */
    char reason[REASON_SIZE];
};

struct checkpoints {
    const struct folder *folder;
    struct found *all; /* newest first */
    size_t count;
    size_t room;
};

/* Reads the manifests, and judges only those that are damaged. */
int checkpoints_take(struct checkpoints *list, const struct folder *folder, struct fault *fault);

/* Keeps errno. Takes a list that failed. */
void checkpoints_free(struct checkpoints *list);

/* A fault that may pass is a failure, and no verdict. */
int checkpoints_judge(const struct checkpoints *list, struct found *found, struct fault *fault);

/* Judges the contents of one that is whole so far. `check` may be NULL. */
int checkpoints_check(const struct checkpoints *list, struct found *found, store_check *check,
                      void *context, struct fault *fault);

/* Judges down to the newest whole checkpoint. Sets `*newest` to that, or to NULL. */
int checkpoints_newest(const struct checkpoints *list, struct found **newest, struct fault *fault);

/* Takes NULL for none. */
void checkpoints_describe(const struct checkpoints *list, const struct found *found,
                          struct store_checkpoint *checkpoint);

#endif
