/* The numbers that the deciding parts share with the programs around them. */
#ifndef PROTOCOL_CONSTANTS_H
#define PROTOCOL_CONSTANTS_H

#include "util/clock.h"

/* The exit code of a run that stopped unfinished: EX_TEMPFAIL. */
#define EXIT_UNFINISHED 75

/* The flags of MSG_BEGIN: AUTORESUME_KEEP and AUTORESUME_BACKGROUND. */
#define SAVE_FLAG_KEEP 1u
#define SAVE_FLAG_BACKGROUND 2u

/* Without persistence mode, a healthy driver takes many seconds to bring up a node's devices. */
#define GPU_PROBE_PATIENCE MINUTE

#endif
