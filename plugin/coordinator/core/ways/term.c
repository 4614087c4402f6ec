#include "coordinator/core/ways/term.h"

#include <signal.h>

#include "coordinator/core/moves/stopping.h"

static enum fit fits(const struct attempt *a)
{
    return a->terms.hit ? FIT_YES : FIT_NO;
}

static void begin(struct attempt *a)
{
    stopping_pause(a, &way_term, SIGTERM);
}

const struct way way_term = { .fits = fits, .begin = begin, .ask = stopping_drain };
