/* Reads and writes lengths of time as users spell them. */
#include "util/duration.h"

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "util/text.h"

#define DAY (24 * HOUR)

/* Saturates well above DURATION_MAX, so that sums of a few fields cannot overflow. */
static bool take_number(const char **at, int64_t *number)
{
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9'; (*at)++)
        *number = clock_earlier(*number * 10 + (**at - '0'), INT32_MAX);
    return *at > start;
}

static bool parse_units(const char *at, msec_t *length)
{
    static const struct {
        char letter;
        msec_t length;
    } units[] = { { 'd', DAY }, { 'h', HOUR }, { 'm', MINUTE }, { 's', SECOND } };

    const char *start = at;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        const char *next = at;
        int64_t number;
        if (take_number(&next, &number) && *next == units[i].letter) {
            *length += number * units[i].length;
            at = next + 1;
        }
    }
    return at > start && !*at;
}

static bool parse_clock(const char *at, msec_t *length)
{
    int64_t days = 0;
    bool has_days = strchr(at, '-') != NULL;
    if (has_days && (!take_number(&at, &days) || *at++ != '-'))
        return false;

    int fields = 0;
    do {
        int64_t number;
        if (++fields > 3 || !take_number(&at, &number))
            return false;
        if (fields > 1 && number > 59)
            return false;
        *length = *length * 60 + number * SECOND;
    } while (*at == ':' && at++);
    *length += days * DAY;
    return !*at && fields >= (has_days ? 3 : 2);
}

int duration_parse(const char *text, msec_t *length)
{
    msec_t value = 0;
    bool valid = strchr(text, ':') ? parse_clock(text, &value) : parse_units(text, &value);
    if (!valid || value > DURATION_MAX) {
        errno = valid ? ERANGE : EINVAL;
        return -1;
    }
    *length = value;
    return 0;
}

struct duration_text duration_show(msec_t length)
{
    struct duration_text out;
    if (length < 0)
        length = 0;
    int64_t seconds = length / SECOND + (length % SECOND >= 500);
    if (length > 0 && length < SECOND / 10) {
        text_format(out.text, sizeof out.text, "%" PRId64 " ms", length);
    } else if (length < 10 * SECOND && length % SECOND != 0) {
        text_format(out.text, sizeof out.text, "%.1f s", (double)length / SECOND);
    } else if (seconds < 120 && seconds != 60) {
        text_format(out.text, sizeof out.text, "%" PRId64 " s", seconds);
    } else if (seconds < 3600) {
        text_format(out.text, sizeof out.text, "%" PRId64 " min", seconds / 60);
        if (seconds % 60)
            text_append(out.text, sizeof out.text, " %" PRId64 " s", seconds % 60);
    } else {
        text_format(out.text, sizeof out.text, "%" PRId64 " h", seconds / 3600);
        if (seconds / 60 % 60)
            text_append(out.text, sizeof out.text, " %" PRId64 " min", seconds / 60 % 60);
    }
    return out;
}
