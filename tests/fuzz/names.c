/* Fuzzes the readers of names and patterns. An input is a path, a newline, and a pattern. */
#include <stdlib.h>
#include <string.h>

#include "survey/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void read_path(const char *path, const struct pattern *pattern)
{
    struct name name;
    struct scan scan = { .dir = "/run", .pattern = pattern };
    name_read(path, &name);
    name_suits_folder(path, &name);
    name_is_ours(path);
    kinds_may_matter(path);
    kinds_may_be_checkpoint(path, &name);
    kinds_may_accompany(&name);
    pattern_matches(pattern, path, true);
    pattern_leads_through(pattern, path);
    struct candidate *candidate = candidate_add(&scan, path, &(struct stat){ 0 });
    if (candidate && candidate->numbering.step < -1)
        abort();
    if (candidate)
        candidate_free(candidate);
    free(scan.candidates);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *path = strndup((const char *)data, size);
    if (!path)
        abort();
    char *text = strchrnul(path, '\n');
    if (*text)
        *text++ = '\0';
    struct pattern pattern;
    struct fault fault;
    if (pattern_parse(text, &pattern, &fault) < 0)
        pattern = (struct pattern){ 0 };
    read_path(path, &pattern);
    free(path);
    return 0;
}
