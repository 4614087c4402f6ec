/* Finds our checkpoints in a folder, orders them and judges them. Reads only. */
#ifndef STORE_SURVEY_H
#define STORE_SURVEY_H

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
    char reason[REASON_SIZE];
};

struct survey {
    const struct folder *folder;
    struct found *all; /* newest first */
    size_t count;
    size_t room;
};

/* Reads the manifests, and judges only those that are damaged. */
int survey_take(struct survey *survey, const struct folder *folder, struct fault *fault);

/* Keeps errno. Takes a survey that failed. */
void survey_free(struct survey *survey);

/* A fault that may pass is a failure, and no verdict. */
int survey_judge(const struct survey *survey, struct found *found, struct fault *fault);

/* Judges down to the newest whole checkpoint. Sets `*newest` to that, or to NULL. */
int survey_newest(const struct survey *survey, struct found **newest, struct fault *fault);

/* Takes NULL for none. */
void survey_describe(const struct survey *survey, const struct found *found,
                     struct store_checkpoint *checkpoint);

#endif
