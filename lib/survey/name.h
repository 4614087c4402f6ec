/* Reads what the name of a file or folder says: its numbers, its family, and its telling words. */
#ifndef SURVEY_NAME_H
#define SURVEY_NAME_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NAME_KEYS_MAX 4

enum trait {
    TRAIT_CHECKPOINT = 1 << 0, /* checkpoint, ckpt, snapshot */
    TRAIT_MODEL = 1 << 1,      /* model, state, weights */
    TRAIT_LAST = 1 << 2,
    TRAIT_BEST = 1 << 3,
    TRAIT_AVERAGE = 1 << 4, /* ema, swa */
    TRAIT_PART = 1 << 5,    /* optimizer, scheduler, rng */
    TRAIT_DATA = 1 << 6,    /* features, dataset, predictions */
    TRAIT_TEMPORARY = 1 << 7,
    TRAIT_LABELLED = 1 << 8, /* has a number that it calls an epoch or a step */
    TRAIT_DATED = 1 << 9,
    TRAIT_SPLIT = 1 << 10, /* train, val, test */
    TRAIT_RESTART = 1 << 11,
    TRAIT_WRECK = 1 << 12, /* bad, nan, crash: dumped for debugging */
    TRAIT_META = 1 << 13,
    TRAIT_LEADER = 1 << 14,   /* of rank 0 */
    TRAIT_FOLLOWER = 1 << 15, /* of another rank */
    TRAIT_FOREIGN = 1 << 16,  /* has a word that is none of these */
};

#define TRAITS_OF_CHECKPOINTS                                                                      \
    (TRAIT_CHECKPOINT | TRAIT_MODEL | TRAIT_LAST | TRAIT_BEST | TRAIT_LABELLED | TRAIT_RESTART)

struct numbering {
    int64_t keys[NAME_KEYS_MAX]; /* order a family, the first key first */
    size_t count;
    int64_t version;  /* N of Lightning's -vN; -N for the Nth backup */
    uint64_t variant; /* a hash of its seed, fold and the like */
    int64_t step;     /* or -1 */
    bool sure;        /* the step needs no second member of the family to show that it counts */
};

struct name {
    char family[NAME_MAX + 1];
    struct numbering numbering;
    unsigned traits;
};

/* `text` is one component of a path. */
void name_read(const char *text, struct name *name);

/* Takes .bak-2, _prev and the like out of a name. Returns how many saves back it is, or 0. */
int64_t name_cut_backup(char *text);

/* The list is of words in lower case, with a space between each two. Case does not matter. */
bool name_among(const char *word, const char *list);
bool name_ends_in(const char *text, const char *list); /* after its last dot */

/* For a folder above a checkpoint: the parts that change with each start become *. */
void name_mask_folder(const char *text, char masked[NAME_MAX + 1]);

/* The length of a folder's name without the number that may count its starts, as the 2 of train2;
 * 0 if it has none. `sure` says that the name alone shows it to be such a number. */
size_t name_start_stem(const char *text, bool *sure);

/* Is it named like a folder that holds one checkpoint? */
bool name_suits_folder(const char *text, const struct name *name);

/* Is it one of lib/store's? */
bool name_is_ours(const char *text);

/* Below 0 if `a` is the earlier. */
int name_compare(const struct numbering *a, const struct numbering *b);

#endif
