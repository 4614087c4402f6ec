/* Time in milliseconds. */
#include "util/clock.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <time.h>

static _Atomic msec_t skew;

static msec_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (msec_t)now.tv_sec * SECOND + now.tv_nsec / 1000000;
}

msec_t clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

msec_t clock_wall(void)
{
    return read_clock(CLOCK_REALTIME) + skew;
}

msec_t clock_skew(void)
{
    return skew;
}

/* Of the values that fit, it takes a late one, since an early deadline costs least. */
void clock_follow(int64_t second, msec_t asked_at)
{
    msec_t least = second * SECOND - read_clock(CLOCK_REALTIME);
    msec_t most = least + SECOND + clock_now() - asked_at;
    if (skew < least - SECOND || skew > most + SECOND)
        skew = llabs(least) <= SECOND ? 0 : least + SECOND;
}

int64_t clock_wall_micros(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000 + skew * 1000;
}

void clock_sleep(msec_t length)
{
    struct timespec left = { length / SECOND, length % SECOND * 1000000 };
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}

int clock_timeout(msec_t when)
{
    if (when == NEVER)
        return -1;
    msec_t left = when - clock_now();
    return left < 0 ? 0 : (int)clock_earlier(left, INT_MAX);
}
