/* Reads what Slurm's commands print. */
#include <string.h>

#include "cli/doctor/doctor.h"
#include "util/text.h"

static struct line up_to(const char *text, const char *ends)
{
    struct line out;
    text_format(out.text, sizeof out.text, "%.*s", (int)strcspn(text, ends), text);
    return out;
}

bool lines_next(const char **at, struct line *line)
{
    if (!*at || !**at)
        return false;
    *line = up_to(*at, "\n");
    *at += strcspn(*at, "\n");
    *at += **at == '\n';
    return true;
}

struct line lines_with(const char *text, const char *part, const char *other)
{
    for (struct line line; lines_next(&text, &line);) {
        if (strstr(line.text, part) && strstr(line.text, other))
            return line;
    }
    return (struct line){ "" };
}

struct line lines_value(const char *text, const char *key)
{
    for (struct line line; lines_next(&text, &line);) {
        if (!text_starts_with(line.text, key))
            continue;
        const char *rest = line.text + strlen(key);
        rest += strspn(rest, " ");
        if (*rest++ == '=' && !strstr(rest, "(null)"))
            return up_to(rest + strspn(rest, " "), "");
    }
    return (struct line){ "" };
}

struct line lines_word(const char *line, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = line; (at = strstr(at, key)); at += length) {
        if ((at == line || at[-1] == ' ') && at[length] == '=')
            return up_to(at + length + 1, " ");
    }
    return (struct line){ "" };
}

struct line lines_column(const char *line, int column)
{
    for (; column > 0 && (line = strchr(line, '|')); column--)
        line++;
    return up_to(line ? line : "", "|");
}
