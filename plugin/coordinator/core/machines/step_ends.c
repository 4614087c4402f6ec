#include "coordinator/core/machines/step_ends.h"

#define FIRST_GAP (5 * SECOND)

/* After a loss, exit code 0 proves nothing. */
void step_ends_add(struct step_ends *ends, bool failed)
{
    ends->next.wanted = true;
    ends->next.any_failed |= failed || ends->unasked_gap;
    ends->unasked_gap = 0;
}

void step_ends_note_loss(struct step_ends *ends, msec_t now)
{
    ends->lost_at = now;
    ends->has_unchecked_loss = true;
    ends->unasked_gap = FIRST_GAP;
}

void step_ends_add_unasked(struct step_ends *ends, struct out *out)
{
    if (!ends->unasked_gap || !due(out, ends->lost_at + ends->unasked_gap))
        return;
    ends->next.wanted = ends->next.any_failed = true;
    ends->unasked_gap = (out->now - ends->lost_at) * 5 / 4 + FIRST_GAP;
    out_note_move(out);
}

void step_ends_begin_check(struct step_ends *ends, msec_t now)
{
    ends->current = ends->next;
    ends->next = (struct step_check){ 0 };
    ends->current.since = now;
}

void step_ends_close_check(struct step_ends *ends, struct out *out, bool found_sound)
{
    if (found_sound && ends->lost_at <= ends->current.since)
        ends->has_unchecked_loss = false;
    ends->current = (struct step_check){ 0 };
    out_note_move(out);
}
