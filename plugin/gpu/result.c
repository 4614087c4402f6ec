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

void gpu_report_set(struct gpu_report *report, enum gpu_verdict verdict, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(report->text, sizeof report->text, format, args);
    va_end(args);
    text_make_printable(report->text);
    report->verdict = verdict;
}

const char *gpu_verdict_word(enum gpu_verdict verdict)
{
    return words[verdict];
}

int gpu_report_parse(struct gpu_report *report, const char *line)
{
    for (enum gpu_verdict verdict = 0; verdict < COUNT_OF(words); verdict++) {
        size_t length = strlen(words[verdict]);
        if (text_starts_with(line, words[verdict]) && text_starts_with(line + length, ": ")) {
            gpu_report_set(report, verdict, "%s", line + length + strlen(": "));
            return 0;
        }
    }
    errno = EINVAL;
    return -1;
}
