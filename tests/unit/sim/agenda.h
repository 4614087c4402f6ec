/* Simulated time and chance. All of it follows from the seed. */
#ifndef SIM_AGENDA_H
#define SIM_AGENDA_H

#include <stdbool.h>
#include <stdint.h>

#include "util/clock.h"

#define DAWN (1000 * HOUR)

/* Setting a timer again, or clearing it, cancels what it was set for. */
struct timer {
    uint64_t ticket;
};

typedef void agenda_call(void *subject);

extern msec_t now;

void agenda_reset(uint64_t seed);

/* For the job's processes: they stand still in a suspension, and end with the attempt. Calls due
 * at one time run in the order in which they were added. `timer` may be NULL. */
void agenda_inside(struct timer *timer, msec_t when, agenda_call *call, void *subject);
void agenda_outside(struct timer *timer, msec_t when, agenda_call *call, void *subject);
void agenda_suspend_inside(msec_t until);
bool agenda_is_suspended(void);
void agenda_drop_inside(void);

/* Makes the next call. Returns false if there is none. */
bool agenda_step(void);

int64_t between(int64_t least, int64_t most);
bool chance(int percent);

static inline msec_t later(msec_t a, msec_t b)
{
    return a > b ? a : b;
}

/* Usually well below `most`. */
msec_t delay(msec_t most);

#endif
