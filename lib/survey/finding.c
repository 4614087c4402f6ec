/* Records verdicts and their reasons. */
#include "survey/finding.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 3, 0))) static void
record(struct finding *finding, enum survey_verdict verdict, const char *format, va_list args)
{
    finding->verdict = verdict;
    finding->opaque = false;
    (void)vsnprintf(finding->reason, sizeof(finding->reason), format, args);
}

int finding_torn(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (finding->verdict != SURVEY_TORN)
        record(finding, SURVEY_TORN, format, args);
    va_end(args);
    return -1;
}

int finding_doubt(struct finding *finding, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!finding_is_flawed(finding))
        record(finding, SURVEY_CANNOT_TELL, format, args);
    va_end(args);
    return -1;
}

int finding_opaque(struct finding *finding, const char *reason)
{
    if (finding->verdict == SURVEY_WHOLE) {
        finding_doubt(finding, "%s", reason);
        finding->opaque = true;
    }
    return -1;
}

void finding_tally(int64_t *total, int64_t bytes)
{
    if (__builtin_add_overflow(*total, bytes, total))
        *total = INT64_MAX;
}

const char *survey_verdict_name(enum survey_verdict verdict)
{
    if (verdict == SURVEY_CANNOT_TELL)
        return "cannot tell";
    return verdict == SURVEY_WHOLE ? "whole" : "torn";
}
