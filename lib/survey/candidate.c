/* Makes a candidate of a path: its family and its numbers. */
#include <stdlib.h>
#include <string.h>

#include "survey/scan.h"
#include "util/files.h"
#include "util/text.h"

/* With a pattern such as it_N/state.bin, the nearest numbered folder counts for its file. */
static void mask_folders(const char *name, const struct pattern *pattern, char family[PATH_MAX],
                         struct numbering *numbering)
{
    bool may_count = pattern->count > 0 && numbering->count == 0;
    for (const char *end = basename(name); end > name;) {
        const char *slash = memrchr(name, '/', (size_t)(end - 1 - name));
        const char *start = slash ? slash + 1 : name;
        char text[NAME_MAX + 1];
        char below[PATH_MAX];
        struct name folder;
        text_format(text, sizeof(text), "%.*s", (int)(end - 1 - start), start);
        if (may_count)
            name_read(text, &folder);
        bool numbered = may_count && folder.numbering.count > 0;
        if (numbered && (folder.numbering.sure || pattern->anchored)) {
            *numbering = folder.numbering;
            may_count = false;
        } else {
            name_mask_folder(text, folder.family);
        }
        text_copy(below, sizeof(below), family);
        text_format(family, PATH_MAX, "%s/%s", folder.family, below);
        end = start;
    }
}

static void read_path(const struct scan *scan, const char *name, char family[PATH_MAX],
                      struct name *leaf)
{
    name_read(basename(name), leaf);
    text_copy(family, PATH_MAX, *name ? leaf->family : ".");
    mask_folders(name, scan->pattern, family, &leaf->numbering);
}

void candidate_family(const struct scan *scan, const char *name, char family[PATH_MAX])
{
    struct name leaf;
    read_path(scan, name, family, &leaf);
}

struct candidate *candidate_add(struct scan *scan, const char *name, const struct stat *status)
{
    char path[PATH_MAX];
    char family[PATH_MAX];
    struct name leaf;
    struct candidate *all = table_grow(scan->candidates, &scan->room, scan->count, sizeof(*all));
    if (!all)
        return NULL;
    scan->candidates = all;
    if ((*name ? files_join(path, scan->dir, name) : text_copy(path, PATH_MAX, scan->dir)) < 0)
        return NULL;
    read_path(scan, name, family, &leaf);

    struct candidate made = { .path = strdup(path),
                              .family = strdup(family),
                              .numbering = leaf.numbering,
                              .traits = leaf.traits,
                              .folder = S_ISDIR(status->st_mode) };
    if (!made.path || !made.family) {
        candidate_free(&made);
        return NULL;
    }
    made.shown.path = made.path;
    made.shown.name = *name ? made.path + strlen(path) - strlen(name) : ".";
    made.shown.family = made.family;
    made.shown.mtime_ns = inspect_mtime(status);
    all[scan->count] = made;
    return &all[scan->count++];
}

void candidate_free(struct candidate *candidate)
{
    table_clear(&candidate->members);
    table_clear(&candidate->files);
    free(candidate->listed);
    free(candidate->finding);
    free(candidate->family);
    free(candidate->path);
}

bool candidate_same_family(const struct candidate *a, const struct candidate *b)
{
    return strcmp(a->family, b->family) == 0;
}

int candidate_compare_folders(const struct candidate *a, const struct candidate *b)
{
    ptrdiff_t length = basename(a->path) - a->path;
    ptrdiff_t longer_by = basename(b->path) - b->path - length;
    return longer_by ? (int)longer_by : memcmp(a->path, b->path, (size_t)length);
}
