/* What may differ between two attempts, and the words for it. */
#ifndef STORE_CHANGES_H
#define STORE_CHANGES_H

#include "store/origin.h"

enum change {
    CHANGE_SCRIPT = 1 << 0,
    CHANGE_OPTIONS = 1 << 1,
    CHANGE_COMMAND = 1 << 2, /* the script's arguments, or what an srun runs */
    CHANGE_COMMIT = 1 << 3,
    CHANGE_UNCOMMITTED = 1 << 4,
};

/* What either does not know is no change. */
unsigned changes_of_command(const struct origin *before, const struct origin *after);
unsigned changes_of_code(const struct code *before, const struct code *after);

struct changes_text {
    char text[128];
};

/* "script,commit", as a `changed` event has it; and back, skipping words that are not known. */
struct changes_text changes_list(unsigned changes);
unsigned changes_parse(const char *list);

/* "the script and the commit". */
struct changes_text changes_describe(unsigned changes);

#endif
