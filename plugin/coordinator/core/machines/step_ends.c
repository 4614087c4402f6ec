#include "coordinator/core/machines/step_ends.h"

void step_ends_add(struct step_ends *ends, bool failed)
{
    ends->next.wanted = true;
    ends->next.any_failed |= failed;
}

void step_ends_begin_check(struct step_ends *ends, msec_t now)
{
    *ends = (struct step_ends){ .current = ends->next };
    ends->current.since = now;
}

void step_ends_close_check(struct step_ends *ends, struct out *out)
{
    ends->current = (struct step_check){ 0 };
    out_note_move(out);
}
