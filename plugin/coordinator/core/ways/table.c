#include "coordinator/core/ways/table.h"

#include "coordinator/core/ways/handshake.h"
#include "coordinator/core/ways/signal.h"
#include "coordinator/core/ways/term.h"
#include "coordinator/core/ways/watching.h"
#include "util/text.h"

/* The first that may fit decides. */
static const struct way *const ways[] = { &way_handshake, &way_term, &way_script, &way_signal,
                                          &way_watch };

void ways_begin(struct attempt *a)
{
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        enum fit fit = ways[i]->fits(a);
        if (fit == FIT_NO)
            continue;
        void (*next)(struct attempt *) = fit == FIT_YES ? ways[i]->begin : ways[i]->find_out;
        if (next)
            next(a);
        return;
    }
}

/* Only a pause gives the agent a cause, and a script that is in charge is not paused. */
const struct way *ways_inherit(const struct attempt *a)
{
    bool may_be_script = a->plan->settings.signal.script || a->plan->trap_comes_first;
    return may_be_script && !a->life.inherited_cause ? &way_script : &way_handshake;
}
