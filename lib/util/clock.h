/* Time in milliseconds. */
#ifndef UTIL_CLOCK_H
#define UTIL_CLOCK_H

#include <stdint.h>

typedef int64_t msec_t;

#define SECOND ((msec_t)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define NEVER INT64_MAX

/* File times are in these. */
#define NANOSECONDS 1000000000LL
#define NANOSECONDS_PER_MSEC 1000000

/* Monotonic: for timers. */
msec_t clock_now(void);

/* Since the epoch: for times that cross machines. */
msec_t clock_wall(void);
int64_t clock_wall_micros(void);

/* What clock_wall adds to this machine's own time, in a process that follows another's; else 0. */
msec_t clock_skew(void);
#define CLOCK_SKEW_WORTH_TELLING (5 * SECOND)

/* Has clock_wall follow another machine, which told the whole `second` since `asked_at`. */
void clock_follow(int64_t second, msec_t asked_at);

void clock_sleep(msec_t length);

/* The time-out to give poll() so that it returns at `when`; -1 for NEVER. */
int clock_timeout(msec_t when);

static inline msec_t clock_earlier(msec_t a, msec_t b)
{
    return a < b ? a : b;
}

#endif
