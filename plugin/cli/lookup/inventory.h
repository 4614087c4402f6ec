/* All the checkpoints in a folder: our own commits, which outrank the others, and then those. */
#ifndef CLI_LOOKUP_INVENTORY_H
#define CLI_LOOKUP_INVENTORY_H

#include <json.h>

#include "cli/base/arguments.h"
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
 * `pattern`, that of the job holds, or for a `job` of -1, that of the folder's last. The caller
 * frees the inventory after a failure too. */
int inventory_take(const char *dir, int64_t job, const char *pattern, bool all,
                   struct inventory *inventory, struct fault *fault);

/* Takes that of the job or folder that the user named, and has it printed. Returns the exit status
 * from `print`, or its own, having said what went wrong. */
typedef int inventory_printer(const struct inventory *inventory, bool json);
int inventory_show(const struct arguments *arguments, bool all, inventory_printer *print);

void inventory_free(struct inventory *inventory);

/* Says what was skipped, and why there is no latest if there is none. */
void inventory_explain(const struct inventory *inventory);

json_object *inventory_item_json(const struct item *item);

#endif
