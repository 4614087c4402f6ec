/* How long a run's saves, steps and busy stretches take.
 *
 * A missed checkpoint costs hours, and a spare second costs a second. So every estimate jumps up to
 * a worse measurement at once, and comes down slowly. */
#ifndef CORE_MACHINES_ESTIMATES_H
#define CORE_MACHINES_ESTIMATES_H

#include "coordinator/core/base/out.h"

void estimate_save(struct memory *memory, msec_t length);
/* How long the save would have taken is not known; only that all of `lead` was too little. */
void estimate_missed_save(struct memory *memory, msec_t lead);
void estimate_step(struct memory *memory, msec_t length);
/* Returns false for another rank's word on the same stretch. */
bool estimate_busy(struct memory *memory, int64_t step, msec_t length);
int64_t estimate_next_busy_step(const struct memory *memory, int64_t after);

#endif
