/* Walks the opcodes of a Python pickle. It builds no object and calls nothing that the pickle
 * names: it follows only short strings and integers, and seeks past long data. */
#ifndef SURVEY_PICKLE_H
#define SURVEY_PICKLE_H

#include <stdbool.h>

#include "survey/source.h"

#define PICKLE_TEXT_MAX 256
#define PICKLE_TUPLE_MAX 6

struct pickle_value {
    const char *text; /* of a short string, or the name of a class; else NULL */
    int64_t number;   /* of an integer that is not negative; else -1 */
    bool none;
};

/* Each hook may be NULL, and returns 0, or -1 if it has no more room. */
struct pickle_hooks {
    /* Each short string, and each module that is named. */
    int (*text)(void *context, const char *text);
    /* Each entry of a dictionary whose key is a short string. */
    int (*entry)(void *context, const char *key, struct pickle_value value);
    /* Each persistent id that is a tuple; values past its end are empty. */
    int (*reference)(void *context, const struct pickle_value id[PICKLE_TUPLE_MAX]);
    void *context;
    bool outermost; /* `entry` is only for the dictionary that was pickled, not those in it */
};

enum pickle_result {
    PICKLE_OK,
    PICKLE_CUT,
    PICKLE_DAMAGED,
    PICKLE_TOO_LARGE,
};

/* Reads one pickle, and leaves the source just after it. */
enum pickle_result pickle_walk(struct source *source, const struct pickle_hooks *hooks);

#endif
