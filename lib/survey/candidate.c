/* Makes a candidate of a path: its family and its numbers. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "survey/scan.h"
#include "util/files.h"
#include "util/text.h"

struct reading {
    const struct scan *scan;
    const char *name;
    struct name leaf;
    char family[PATH_MAX];
    size_t start_depth;
};

/* Takes the 2 off train2. Any name counts starts if the first, without a number, is there too. */
static bool cut_start(const struct reading *reading, const char *start, char *text)
{
    char first[PATH_MAX];
    bool sure = false;
    size_t stem = name_start_stem(text, &sure);
    int length = (int)(start - reading->name + (ptrdiff_t)stem);
    if (stem > 0 && !sure)
        sure = text_format(first, sizeof(first), "%s/%.*s/", reading->scan->dir, length,
                           reading->name) == 0 &&
               access(first, F_OK) == 0;
    if (sure)
        text[stem] = '\0';
    return sure;
}

/* Does a folder's number count for the unnumbered file in it? With a pattern, it does in
 * it_N/state.bin. Without, only padding tells a step from a job's id, unless it is a time of day.
 */
static bool numbers_its_file(const struct reading *reading, const char *start, const char *text,
                             const struct name *folder)
{
    const struct pattern *pattern = reading->scan->pattern;
    if (reading->leaf.numbering.count > 0 || folder->numbering.count == 0)
        return false;
    if (pattern->count > 0)
        return folder->numbering.sure || pattern->anchored;
    char above[NAME_MAX + 1];
    struct name parent;
    text_format(above, sizeof(above), "%.*s", (int)(start - reading->name), reading->name);
    name_read(above, &parent);
    return text[0] == '0' && strlen(text) >= 5 && strcmp(folder->family, "#") == 0 &&
           !(parent.traits & TRAIT_DATED);
}

static void read_path(struct reading *reading)
{
    const char *name = reading->name;
    name_read(basename(name), &reading->leaf);
    text_copy(reading->family, PATH_MAX, *name ? reading->leaf.family : ".");
    for (const char *end = basename(name); end > name;) {
        const char *slash = memrchr(name, '/', (size_t)(end - 1 - name));
        const char *start = slash ? slash + 1 : name;
        char text[NAME_MAX + 1];
        char below[PATH_MAX];
        struct name folder;
        text_format(text, sizeof(text), "%.*s", (int)(end - 1 - start), start);
        name_read(text, &folder);
        reading->start_depth += reading->start_depth > 0;
        if (numbers_its_file(reading, start, text, &folder)) {
            reading->leaf.numbering = folder.numbering;
        } else {
            if (!(folder.traits & TRAIT_DATED) && cut_start(reading, start, text) &&
                !reading->start_depth)
                reading->start_depth = 1;
            name_mask_folder(text, folder.family);
        }
        text_copy(below, sizeof(below), reading->family);
        text_format(reading->family, PATH_MAX, "%s/%s", folder.family, below);
        end = start;
    }
}

void candidate_family(const struct scan *scan, const char *name, char family[PATH_MAX])
{
    struct reading reading = { .scan = scan, .name = name };
    read_path(&reading);
    text_copy(family, PATH_MAX, reading.family);
}

struct candidate *candidate_add(struct scan *scan, const char *name, const struct stat *status)
{
    char path[PATH_MAX];
    struct reading reading = { .scan = scan, .name = name };
    struct candidate *all = table_grow(scan->candidates, &scan->room, scan->count, sizeof(*all));
    if (!all)
        return NULL;
    scan->candidates = all;
    if ((*name ? files_join(path, scan->dir, name) : text_copy(path, PATH_MAX, scan->dir)) < 0)
        return NULL;
    read_path(&reading);

    struct candidate made = { .path = strdup(path),
                              .family = strdup(reading.family),
                              .numbering = reading.leaf.numbering,
                              .order = reading.leaf.numbering,
                              .start_depth = reading.start_depth,
                              .traits = reading.leaf.traits,
                              .folder = S_ISDIR(status->st_mode) };
    if (!made.path || !made.family) {
        candidate_free(&made);
        return NULL;
    }
    made.shown.path = made.path;
    made.shown.name = *name ? made.path + strlen(path) - strlen(name) : ".";
    made.shown.family = made.family;
    made.shown.mtime_ns = files_stamp(status);
    all[scan->count] = made;
    return &all[scan->count++];
}

void candidate_free(struct candidate *candidate)
{
    table_clear(&candidate->members);
    table_clear(&candidate->files);
    free(candidate->listed);
    free(candidate->mates);
    free(candidate->finding);
    free(candidate->family);
    free(candidate->path);
}

void candidate_drop(struct scan *scan, bool (*unwanted)(const struct candidate *candidate))
{
    size_t kept = 0;
    for (size_t i = 0; i < scan->count; i++) {
        if (unwanted(&scan->candidates[i]))
            candidate_free(&scan->candidates[i]);
        else
            scan->candidates[kept++] = scan->candidates[i];
    }
    scan->count = kept;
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
