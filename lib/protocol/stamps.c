/* Finds dates, times and job ids in a path. Runs as the job's user. */
#include "protocol/stamps.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>

#include "util/text.h"

#define DIGITS "0123456789"
#define DAY_SECONDS INT64_C(86400)
#define SLACK (2 * DAY_SECONDS) /* for time zones, and a date's midnight */
#define HORIZON (DAY_SECONDS * 365 * 5)
#define JOB_ID_LEAST 1000 /* smaller numbers are more often seeds */

static const char *const dates[] = { "%Y-%m-%d", "%Y_%m_%d", "%Y.%m.%d", "%Y/%m/%d", "%Y%m%d",
                                     "%d-%m-%Y", "%d_%m_%Y", "%d.%m.%Y", "%m-%d-%Y", "%m_%d_%Y" };
/* These look too much like other numbers, unless a time follows. */
static const char *const short_dates[] = { "%b%d", "%m%d", "%m-%d", "%y%m%d", "%y-%m-%d" };
/* Longest first. Each 0 is a digit, and each - any of SEPARATORS. */
static const char *const times[] = { "00-00-00-000000", "000000-000000", "00-00-00",
                                     "000000",          "00-00",         "0000" };
#define SEPARATORS "-_:./ T"

static bool could_be_a_start(int64_t time, int64_t since)
{
    return time >= since - SLACK && time <= since + HORIZON;
}

static size_t shape_length(const char *text, const char *shape)
{
    size_t i = 0;
    for (; shape[i]; i++) {
        bool fits = shape[i] == '0' ? isdigit((unsigned char)text[i])
                                    : text[i] && strchr(SEPARATORS, text[i]);
        if (!fits)
            return 0;
    }
    return isdigit((unsigned char)text[i]) ? 0 : i;
}

static size_t time_length(const char *text)
{
    size_t gap = strspn(text, SEPARATORS);
    for (size_t i = 0; i < COUNT_OF(times) && gap <= 2; i++) {
        size_t length = shape_length(text + gap, times[i]);
        if (length)
            return gap + length;
    }
    return 0;
}

static size_t date_length(const char *text, int64_t since)
{
    for (size_t i = 0; i < COUNT_OF(dates); i++) {
        struct tm date = { 0 };
        const char *end = strptime(text, dates[i], &date);
        if (!end || end - text < 8 || !could_be_a_start(timegm(&date), since))
            continue;
        size_t time = time_length(end);
        if (time || !isdigit((unsigned char)*end))
            return (size_t)(end - text) + time;
    }
    for (size_t i = 0; i < COUNT_OF(short_dates); i++) {
        struct tm date = { 0 };
        const char *end = strptime(text, short_dates[i], &date);
        bool is_date = end && end - text >= 4;
        if (is_date && strspn(end, SEPARATORS) && time_length(end) > 6)
            return (size_t)(end - text) + time_length(end);
    }
    return 0;
}

static size_t stamp_length(const char *text, int64_t since, int64_t job)
{
    char digits[24];
    int64_t number;
    size_t length = strspn(text, DIGITS);
    if (text_format(digits, sizeof digits, "%.*s", (int)length, text) < 0 ||
        text_to_number(digits, INT64_MAX, &number) < 0)
        return date_length(text, since);
    if (number == job && job >= JOB_ID_LEAST)
        return length;
    /* Seconds since 1970, with a fraction or in smaller units. */
    for (int64_t time = number; time >= since - SLACK && time > 0; time /= 1000) {
        if (could_be_a_start(time, since))
            return length + (text[length] == '.' ? 1 + strspn(text + length + 1, DIGITS) : 0);
    }
    return date_length(text, since);
}

void stamps_mask(char *path, int64_t since, int64_t job)
{
    for (char *at = path; *at;) {
        size_t length = isalnum((unsigned char)*at) ? stamp_length(at, since, job) : 0;
        if (length) {
            *at = '*';
            memmove(at + 1, at + length, strlen(at + length) + 1);
        }
        at += isdigit((unsigned char)*at) ? strspn(at, DIGITS) : 1;
    }
}
