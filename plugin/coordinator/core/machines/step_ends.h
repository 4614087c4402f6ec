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
    /* An srun may wait for ever for a task whose node was shut down, so we also check unasked. */
    msec_t lost_at;     /* when an agent left without a farewell */
    msec_t unasked_gap; /* from then to the next such check; 0 once an srun has asked */
    bool has_unchecked_loss;
};

void step_ends_add(struct step_ends *ends, bool failed);
void step_ends_note_loss(struct step_ends *ends, msec_t now);
void step_ends_add_unasked(struct step_ends *ends, struct out *out);
void step_ends_begin_check(struct step_ends *ends, msec_t now);
void step_ends_close_check(struct step_ends *ends, struct out *out, bool found_sound);

#endif
