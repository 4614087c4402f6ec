/* Writes and reads the health probe's findings. Runs as the user. */
#include "gpu/result.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

static const char *const words[] = {
    [GPU_HEALTHY] = "healthy",
    [GPU_FAULTY] = "faulty",
    [GPU_UNTESTED] = "untested",
    [GPU_ABSENT] = "absent",
};

void gpu_result_set(struct gpu_result *found, enum gpu_health health, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(found->text, sizeof found->text, format, args);
    va_end(args);
    text_make_printable(found->text);
    found->health = health;
}

const char *gpu_health_word(enum gpu_health health)
{
    return words[health];
}

int gpu_result_parse(struct gpu_result *found, const char *line)
{
    for (enum gpu_health health = 0; health < COUNT_OF(words); health++) {
        size_t length = strlen(words[health]);
        if (text_starts_with(line, words[health]) && text_starts_with(line + length, ": ")) {
            gpu_result_set(found, health, "%s", line + length + strlen(": "));
            return 0;
        }
    }
    errno = EINVAL;
    return -1;
}
