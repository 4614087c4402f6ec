/* All the checkpoints in a folder: our own commits, which outrank the others, and then those. */
#ifndef CLI_LOOKUP_INVENTORY_H
#define CLI_LOOKUP_INVENTORY_H

#include <json.h>

#include "store/store.h"
#include "survey/survey.h"

struct item {
    struct survey_checkpoint checkpoint;
    bool kept;
};

struct inventory {
    char dir[PATH_MAX]; /* absolute */
    bool exists;
    bool may_be_job; /* its name reads as a job id */
    struct item *items;
    size_t count;
    const struct item *latest; /* or NULL */
    struct store_listing ours;
    struct survey *survey; /* NULL if it was not needed */
    json_object *notes;    /* an array of the lines that explain the choice */
};

/* Unless `all` is set, other programs' checkpoints are left out if one of ours is whole. With no
 * `pattern`, that of the folder's last job holds. The caller frees the inventory after a failure
 * too. */
int inventory_take(const char *dir, const char *pattern, bool all, struct inventory *inventory,
                   struct fault *fault);

/* The same for a folder, or for a job and its own pattern. Returns an exit status, having said what
 * went wrong. */
int inventory_of_run(const char *name, const char *pattern, bool all, struct inventory *inventory);
void inventory_free(struct inventory *inventory);

/* These write to standard error. */
void inventory_say_notes(const struct inventory *inventory);
void inventory_say_none(const struct inventory *inventory);

json_object *inventory_item_json(const struct item *item);

#endif
