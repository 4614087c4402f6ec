/* The names of stages. */
#include "config/stage.h"

#include <errno.h>
#include <string.h>

#include "util/text.h"

int stage_check_name(const char *name, struct fault *fault)
{
    char copy[STAGE_MAX];
    if (text_copy(copy, sizeof copy, name) < 0)
        return fault_set(fault, ENAMETOOLONG, "a stage's name must be shorter than %d bytes",
                         STAGE_MAX);
    text_make_printable(copy);
    bool begins_well = *name && !strchr(".-", *name);
    if (!begins_well || strchr(name, '/') || strcmp(copy, name) != 0)
        return fault_set(fault, EINVAL,
                         "\"%s\" cannot name a stage; use a plain name such as pretrain, with no "
                         "slash, and no dot or dash at its start",
                         copy);
    if (!strcmp(name, "latest") || !strcmp(name, "STOP") || text_starts_with(name, "step-0"))
        return fault_set(fault, EINVAL,
                         "the name %s has a meaning in the run's folder; choose another", name);
    return 0;
}
