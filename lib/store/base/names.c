/* The names in a run's folder. */
#include "store/base/names.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "util/text.h"

#define PREFIX "step-"

struct name name_of_step(int64_t step)
{
    struct name name;
    text_format(name.text, sizeof name.text, PREFIX "%09" PRId64, step);
    return name;
}

int64_t name_to_step(const char *name)
{
    int64_t step = -1;
    if (!text_starts_with(name, PREFIX) ||
        text_to_number(name + strlen(PREFIX), INT64_MAX, &step) < 0)
        return -1;
    return strcmp(name, name_of_step(step).text) == 0 ? step : -1;
}

struct name name_unique(const char *stem)
{
    struct timespec now;
    struct tm fields = { 0 };
    char when[24] = "";
    char digits[13];
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &fields);
    strftime(when, sizeof when, "%Y%m%dT%H%M%SZ", &fields);
    /* Old kernels and strict containers have no getrandom. */
    if (text_random(digits, sizeof digits) < 0)
        text_format(digits, sizeof digits, "%04x%08lx", getpid() & 0xffff, now.tv_nsec);

    struct name name;
    text_format(name.text, sizeof name.text, "%.48s.%s.%s", stem, when, digits);
    return name;
}

const char *name_last(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
