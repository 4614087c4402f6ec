/* Lists the files of each save. */
#include <stdlib.h>
#include <string.h>

#include "survey/scan.h"
#include "util/text.h"

/* A folder's members lie below it, and the shards of an index beside it. */
static int add_files(struct table *files, const struct candidate *candidate)
{
    const char *name = candidate->shown.name;
    bool below = candidate->folder && strcmp(name, ".") != 0;
    int length = (int)(below ? strlen(name) : (size_t)(basename(name) - name));
    for (size_t i = 0; i < candidate->members.count; i++) {
        char file[PATH_MAX];
        text_format(file, sizeof(file), "%.*s%s%s", length, name, below ? "/" : "",
                    candidate->members.rows[i].text);
        if (table_add(files, file, 0) < 0)
            return -1;
    }
    return candidate->folder ? 0 : table_add(files, name, 0);
}

static int show_files(struct candidate *candidate)
{
    if (add_files(&candidate->files, candidate) < 0)
        return -1;
    table_sort(&candidate->files);
    candidate->listed = calloc(candidate->files.count + 1, sizeof(char *));
    if (!candidate->listed)
        return -1;
    for (size_t i = 0; i < candidate->files.count; i++)
        candidate->listed[i] = candidate->files.rows[i].text;
    candidate->shown.files = candidate->listed;
    candidate->shown.file_count = candidate->files.count;
    return 0;
}

int saves_group(struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        if (show_files(&scan->candidates[i]) < 0)
            return -1;
    return 0;
}
