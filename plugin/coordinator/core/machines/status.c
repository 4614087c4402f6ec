#include "coordinator/core/machines/status.h"

#include <stdlib.h>
#include <string.h>

#define GAP_MIN (SECOND / 4)

static bool differs(const struct progress *a, const struct progress *b)
{
    bool advanced = a->step != b->step || a->checkpoint_time != b->checkpoint_time;
    bool replanned = llabs(a->next_request - b->next_request) > SECOND || a->limit != b->limit ||
                     a->total != b->total;
    bool reworded = strcmp(a->state, b->state) != 0 || strcmp(a->way, b->way) != 0 ||
                    strcmp(a->stage, b->stage) != 0;
    return advanced || replanned || reworded || !a->ranks != !b->ranks;
}

void status_offer(struct status *status, struct out *out, const struct progress *progress)
{
    msec_t idle = out->now - (progress->advanced ? progress->advanced : out->began);
    bool stuck = progress->patience > 0 && idle > progress->patience;
    bool news = status->rung || stuck != status->stuck || differs(progress, &status->last);
    /* A little after the next glance for hangs, which so brings the refresh about. */
    if (!due(out, status->written_at + GAP_MIN + (news ? 0 : STATUS_REFRESH)))
        return;
    *status = (struct status){
        .state = STATUS_WRITING, .last = *progress, .stuck = stuck, .written_at = out->now
    };
    emit(out, (struct action){ ACTION_WRITE_STATUS, .progress = progress });
}

void status_note_written(struct status *status)
{
    if (status->state == STATUS_WRITING)
        status->state = STATUS_IDLE;
}

void status_ring(struct status *status)
{
    status->rung = true;
}

void status_end(struct status *status)
{
    status->state = STATUS_FINAL;
}
