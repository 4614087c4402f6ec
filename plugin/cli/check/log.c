/* Reads the rehearsal's log, for the coordinator's warnings. Runs as the user. */
#include <stdio.h>
#include <string.h>

#include "cli/check/check.h"
#include "util/text.h"

#define PREFIX "autoresume: "
#define TAIL_BYTES 4096
#define TAIL_LINES 15

static void take_warning(struct facts *facts, const char *text)
{
    for (size_t i = 0; i < facts->warning_count; i++) {
        if (!strcmp(facts->warnings[i], text))
            return;
    }
    if (facts->warning_count < CHECK_WARNINGS_MAX)
        text_copy(facts->warnings[facts->warning_count++], CHECK_TEXT_MAX, text);
}

static void take(struct facts *facts, const char *text)
{
    bool is_finding = strstr(text, "STARTS FROM NOTHING") || strstr(text, "nothing has been saved");
    if (text_starts_with(text, "WARNING") && !is_finding)
        take_warning(facts, text + strlen("WARNING") + strspn(text + strlen("WARNING"), ":, "));
}

void log_gather(const char *log, struct facts *facts)
{
    char line[2 * SAY_MAX];
    FILE *file = fopen(log, "re");
    while (file && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        const char *ours = strstr(line, PREFIX); /* a progress bar may have begun the line */
        if (ours)
            take(facts, ours + strlen(PREFIX));
    }
    if (file)
        fclose(file);
}

void log_show_tail(const char *log)
{
    char text[TAIL_BYTES + 1] = "";
    FILE *file = fopen(log, "re");
    if (!file)
        return;
    fseeko(file, -TAIL_BYTES, SEEK_END); /* a shorter one is read from its start */
    text[fread(text, 1, TAIL_BYTES, file)] = '\0';
    fclose(file);

    char *lines[TAIL_LINES];
    size_t count = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));) {
        /* There is no run to go on with. */
        if (*line && !text_starts_with(line, PREFIX "to go on: "))
            lines[count++ % TAIL_LINES] = line;
    }
    if (count > 0)
        say("the end of %s:", log);
    for (size_t i = count > TAIL_LINES ? count - TAIL_LINES : 0; i < count; i++) {
        text_make_printable(lines[i % TAIL_LINES]);
        fprintf(stderr, "  | %s\n", lines[i % TAIL_LINES]);
    }
}
