/* Lists one folder, and notes the names by which frameworks give themselves away. */
#ifndef SURVEY_LISTING_H
#define SURVEY_LISTING_H

#include "survey/table.h"

#define ENTRIES_MAX 2000000 /* in one search, and again in the checkpoints that it finds */

enum mark {
    MARK_RUN = 1 << 0,         /* .autoresume */
    MARK_ENVIRONMENT = 1 << 1, /* Python's: it has .pth files and test data */
    MARK_TRAINER_STATE = 1 << 2,
    MARK_TRAINER = 1 << 3, /* Hugging Face's Trainer */
    MARK_INCOMPLETE = 1 << 4,
    MARK_CONFIG = 1 << 5,
    MARK_MODEL = 1 << 6, /* weights under one of Hugging Face's names */
    MARK_OPTIMIZER_PT = 1 << 7,
    MARK_OPTIMIZER_BIN = 1 << 8,
    MARK_RANDOM_STATES = 1 << 9,
    MARK_DISTCP = 1 << 10,
    MARK_DEEPSPEED = 1 << 11,
    MARK_MEGATRON = 1 << 12,
    MARK_ORBAX = 1 << 13,
    MARK_DEFAULT = 1 << 14, /* the name of Orbax's only item */
};

struct listing {
    struct table entries; /* each name and its DT_ type */
    unsigned marks;
};

/* Takes what it lists from `budget`, and fails with E2BIG when that is spent. The caller clears
 * `entries`, which after a failure has what was read. */
int listing_read(const char *path, int64_t *budget, struct listing *listing);

unsigned listing_mark(const char *name);

#endif
