/* Puts the folders of earlier starts, such as train/ beside train2/, behind the latest one's. Those
 * who count their starts so may count their steps from 0 again, so numbers cannot decide. */
#include <string.h>

#include "survey/scan.h"

/* Do both paths begin with the same `depth` folders? */
static bool share_folders(const char *a, const char *b, size_t depth)
{
    for (; depth > 0 && *a && *a == *b; a++, b++)
        depth -= *a == '/';
    return depth == 0;
}

static void supersede_others(struct scan *scan, const struct candidate *counted)
{
    size_t depth = counted->start_depth;
    const struct candidate *latest = NULL;
    for (size_t i = 0; i < scan->count; i++) {
        struct candidate *other = &scan->candidates[i];
        if (other->shown.usable && share_folders(other->family, counted->family, depth) &&
            (!latest || other->shown.mtime_ns > latest->shown.mtime_ns))
            latest = other;
    }
    for (size_t i = 0; latest && i < scan->count; i++) {
        struct candidate *other = &scan->candidates[i];
        if (!share_folders(other->family, counted->family, depth))
            continue;
        if (other->start_depth == depth)
            other->start_depth = 0; /* settled */
        if (!share_folders(other->shown.name, latest->shown.name, depth))
            other->rank = RANK_SUPERSEDED;
    }
}

void starts_supersede(struct scan *scan)
{
    for (size_t i = 0; i < scan->count; i++)
        if (scan->candidates[i].start_depth > 0 && scan->candidates[i].shown.usable)
            supersede_others(scan, &scan->candidates[i]);
}
