/* Checks --ckpt-pattern, and matches paths against it. */
#include "survey/pattern.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#include "util/text.h"

static const char *component(const struct pattern *pattern, size_t index)
{
    return pattern->text + pattern->starts[index];
}

static bool any_depth(const struct pattern *pattern, size_t index)
{
    return strcmp(component(pattern, index), "**") == 0;
}

static const char *split(struct pattern *pattern)
{
    char *rest = NULL;
    for (char *part = strtok_r(pattern->text, "/", &rest); part;
         part = strtok_r(NULL, "/", &rest)) {
        if (strcmp(part, "..") == 0)
            return "leads out of --ckpt-dir; give --ckpt-dir a folder above the checkpoints";
        if (strcmp(part, ".") == 0)
            continue;
        if (pattern->count == DEPTH_MAX)
            return "is more than 8 levels deep; give --ckpt-dir a folder nearer the checkpoints";
        pattern->starts[pattern->count++] = (size_t)(part - pattern->text);
    }
    if (pattern->count == 0 || any_depth(pattern, pattern->count - 1))
        return "does not end in a checkpoint's name; write something like 'state_*.bin'";
    return NULL;
}

static const char *mistake_in(const char *text)
{
    for (const char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7f)
            return "has a control character; remove it";
    if (text[0] == '/' || text_starts_with(text, "~/"))
        return "is absolute; write it relative to --ckpt-dir";
    if (fnmatch("*{*}*", text, 0) == 0)
        return "has braces, which are not expanded; use *, ? or [...]";
    const char *bracket = strrchr(text, '[');
    bool escaped = bracket && bracket > text && bracket[-1] == '\\';
    if (bracket && !escaped && !strchr(bracket, ']'))
        return "has a [ that is never closed; close it, or write \\[";
    return NULL;
}

int pattern_parse(const char *text, struct pattern *pattern, struct fault *fault)
{
    *pattern = (struct pattern){ .folders_only = text_ends_with(text, "/") };
    if (text_copy(pattern->text, sizeof(pattern->text), text) < 0)
        return fault_set(fault, EINVAL, "--ckpt-pattern is longer than %d bytes; shorten it",
                         SURVEY_PATTERN_MAX - 1);
    const char *mistake = mistake_in(text);
    if (!mistake)
        mistake = split(pattern);
    if (mistake)
        return fault_set(fault, EINVAL, "--ckpt-pattern=%s %s", text, mistake);
    pattern->anchored = pattern->count > 1 || text_starts_with(text, "./");
    return 0;
}

int survey_check_pattern(const char *pattern, struct fault *fault)
{
    struct pattern parsed;
    return pattern_parse(pattern, &parsed, fault);
}

/* Bit N of `places` says that the path so far matches the first N components. */
static unsigned skip_any_depth(const struct pattern *pattern, unsigned places)
{
    for (size_t i = 0; i < pattern->count; i++)
        if ((places >> i & 1) && any_depth(pattern, i))
            places |= 2U << i;
    return places;
}

static unsigned follow(const struct pattern *pattern, const char *path, bool deep)
{
    unsigned places = 1;
    while (*path && places) {
        char name[NAME_MAX + 1];
        size_t length = strcspn(path, "/");
        text_format(name, sizeof(name), "%.*s", (int)length, path);
        path += length + (path[length] == '/');
        unsigned before = deep ? skip_any_depth(pattern, places) : places;
        places = 0;
        for (size_t i = 0; i < pattern->count; i++) {
            if (!(before >> i & 1))
                continue;
            if (any_depth(pattern, i))
                places |= deep ? 1U << i : 0;
            else if (fnmatch(component(pattern, i), name, FNM_PERIOD) == 0)
                places |= 2U << i;
        }
    }
    return places;
}

bool pattern_matches(const struct pattern *pattern, const char *path, bool folder)
{
    if (pattern->count == 0 || (pattern->folders_only && !folder))
        return false;
    if (!pattern->anchored)
        return fnmatch(component(pattern, 0), basename(path), FNM_PERIOD) == 0;
    return follow(pattern, path, true) >> pattern->count & 1;
}

bool pattern_leads_through(const struct pattern *pattern, const char *path)
{
    return pattern->anchored && (follow(pattern, path, false) & ((1U << pattern->count) - 1));
}
