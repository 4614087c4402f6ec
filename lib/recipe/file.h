/* Files of recipes. They are read as the job's user, and need libyaml. */
#ifndef RECIPE_FILE_H
#define RECIPE_FILE_H

#include <limits.h>

#include "recipe/table.h"
#include "util/fault.h"

#define RECIPES_BYTES_MAX 65536

/* A later one overrides an earlier. */
enum recipes_owner {
    RECIPES_OF_SITE,
    RECIPES_OF_USER,
    RECIPES_OWNERS
};

/* Returns `path`, which is "" if there can be no such file. `site_file` and `home` may be "". */
const char *recipes_path(enum recipes_owner owner, const char *site_file, const char *home,
                         char path[PATH_MAX]);

/* Adds to a table from recipes_init. A missing file is an empty one, and none of a bad one counts.
 */
int recipes_add_file(struct recipes *recipes, const char *path, struct fault *fault);

#endif
