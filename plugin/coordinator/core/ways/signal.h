/* The ways for programs that save on a signal: one where they get it, and one where the script's
 * trap does. */
#ifndef CORE_WAYS_SIGNAL_H
#define CORE_WAYS_SIGNAL_H

#include "coordinator/core/queries/now.h"

extern const struct way way_signal;
extern const struct way way_script;

#endif
