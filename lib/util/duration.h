/* Reads and writes lengths of time as users spell them. */
#ifndef UTIL_DURATION_H
#define UTIL_DURATION_H

#include "util/clock.h"

#define DURATION_MAX (HOUR * 24 * 3650)

/* Takes 90s, 5m, 1h30m, 2d, M:S, H:M:S and D-H:M:S. Fails with EINVAL, or ERANGE above
 * DURATION_MAX. A bare number is invalid. */
int duration_parse(const char *text, msec_t *length);

struct duration_text {
    char text[40];
};

/* "0.4 s", "41 s", "5 min", "1 h 30 min". */
struct duration_text duration_show(msec_t length);

#endif
