/* Prints the doctor's findings, for people or as JSON. */
#include <stdarg.h>
#include <stdio.h>

#include "cli/base/output.h"
#include "cli/doctor/doctor.h"
#include "util/text.h"

#define ROW "%-7s  %-10s  %s%s\n"

static const char *const words[LEVEL_COUNT] = { "ok", "skipped", "warning", "problem" };

static void keep(struct exam *exam, enum level level, const char *text, const char *fix)
{
    json_object *item = output_put(exam->findings, NULL, output_object());
    output_put(item, "check", output_string(exam->check));
    output_put(item, "level", output_string(words[level]));
    output_put(item, "text", output_string(text));
    output_put(item, "fix", output_text(fix));
}

void finding(struct exam *exam, enum level level, const char *fix, const char *format, ...)
{
    char text[2 * PATH_MAX];
    char remedy[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_copy(remedy, sizeof remedy, fix ? fix : "");
    text_make_printable(text);
    text_make_printable(remedy);
    exam->counts[level]++;
    if (exam->findings) {
        keep(exam, level, text, remedy);
        return;
    }
    printf(ROW, words[level], exam->check, "", text);
    if (fix)
        printf(ROW, "", "", level == LEVEL_SKIPPED ? "to check: " : "fix: ", remedy);
    fflush(stdout); /* the next check may be slow */
}

unsigned findings_bad(const struct exam *exam)
{
    return exam->counts[LEVEL_WARNING] + exam->counts[LEVEL_PROBLEM];
}

void findings_close(struct exam *exam)
{
    unsigned problems = exam->counts[LEVEL_PROBLEM];
    unsigned warnings = exam->counts[LEVEL_WARNING];
    if (!exam->findings) {
        printf("\n%u problem%s, %u warning%s\n", problems, text_plural(problems), warnings,
               text_plural(warnings));
        return;
    }
    json_object *root = output_object();
    output_put(root, "problems", output_count(problems));
    output_put(root, "warnings", output_count(warnings));
    output_put(root, "findings", exam->findings);
    exam->findings = NULL;
    output_json(root);
}
