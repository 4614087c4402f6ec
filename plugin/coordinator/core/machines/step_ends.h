/* The sruns whose steps have ended, and that wait to exit. One check serves all that came before it
 * began. */
#ifndef CORE_MACHINES_STEP_ENDS_H
#define CORE_MACHINES_STEP_ENDS_H

#include "coordinator/core/base/out.h"

struct step_check {
    bool wanted;
    bool any_failed;
    msec_t since;
};

struct step_ends {
    struct step_check current;
    struct step_check next;
};

void step_ends_add(struct step_ends *ends, bool failed);
void step_ends_begin_check(struct step_ends *ends, msec_t now);
void step_ends_close_check(struct step_ends *ends, struct out *out);

#endif
