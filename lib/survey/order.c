/* Orders candidates: by number within a family, and by time between families. */
#include <stdlib.h>
#include <string.h>

#include "survey/scan.h"

#define FAMILY_MAX 1000
#define JUDGED_MAX 10000

static int higher_first(int64_t a, int64_t b)
{
    return (a < b) - (a > b);
}

static int compare_numbers(const struct candidate *a, const struct candidate *b)
{
    int order = strcmp(a->family, b->family);
    return order ? order : name_compare(&b->order, &a->order);
}

static int by_version(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = compare_numbers(a, b);
    order = order ? order : candidate_compare_folders(a, b);
    order = order ? order : higher_first(a->numbering.version, b->numbering.version);
    return order ? order : higher_first(a->shown.mtime_ns, b->shown.mtime_ns);
}

static int by_number(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = compare_numbers(a, b);
    order = order ? order : higher_first(a->sort_time, b->sort_time);
    order = order ? order : higher_first(a->numbering.version, b->numbering.version);
    return order ? order : strcmp(b->path, a->path);
}

static int by_time(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = higher_first(a->sort_time, b->sort_time);
    order = order ? order : strcmp(a->family, b->family);
    return order ? order : higher_first((int64_t)b->place, (int64_t)a->place);
}

static bool telling(const struct candidate *candidate)
{
    return !candidate->aside && (candidate->folder || (candidate->traits & TRAITS_OF_CHECKPOINTS));
}

static int by_promise(const void *left, const void *right)
{
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = higher_first(telling(a), telling(b));
    order = order ? order : higher_first((int64_t)b->place, (int64_t)a->place);
    return order ? order : higher_first(a->shown.mtime_ns, b->shown.mtime_ns);
}

static void sort(struct scan *scan, comparison_fn_t compare)
{
    if (scan->count > 0)
        qsort(scan->candidates, scan->count, sizeof(struct candidate), compare);
}

/* Makes a later sort by time keep `candidate` after `before`, if there is one. */
static void set_sort_time(struct candidate *candidate, const struct candidate *before)
{
    candidate->sort_time = candidate->shown.mtime_ns;
    if (before && before->sort_time < candidate->sort_time)
        candidate->sort_time = before->sort_time;
}

void order_by_family(struct scan *scan)
{
    struct candidate *all = scan->candidates;
    /* A -vN counts only within one folder: each of Lightning's version_N starts again. */
    sort(scan, by_version);
    for (size_t i = 0; i < scan->count; i++) {
        bool follows = i > 0 && compare_numbers(&all[i - 1], &all[i]) == 0 &&
                       candidate_compare_folders(&all[i - 1], &all[i]) == 0;
        set_sort_time(&all[i], follows ? &all[i - 1] : NULL);
    }
    sort(scan, by_number);
    for (size_t i = 0; i < scan->count; i++)
        all[i].place =
            i > 0 && candidate_same_family(&all[i - 1], &all[i]) ? all[i - 1].place + 1 : 0;
}

static bool is_too_old(const struct candidate *candidate)
{
    return candidate->place >= FAMILY_MAX;
}

void order_trim(struct scan *scan)
{
    size_t found = scan->count;
    order_by_family(scan);
    candidate_drop(scan, is_too_old);
    if (scan->count > JUDGED_MAX) {
        sort(scan, by_promise);
        while (scan->count > JUDGED_MAX)
            candidate_free(&scan->candidates[--scan->count]);
        order_by_family(scan);
    }
    if (scan->count < found)
        notes_add(scan, "%zu files are named like checkpoints; only the newest %zu were examined",
                  found, scan->count);
}

void order_by_time(struct scan *scan)
{
    struct candidate *all = scan->candidates;
    for (size_t i = 0; i < scan->count; i++)
        set_sort_time(&all[i], all[i].place > 0 ? &all[i - 1] : NULL);
    sort(scan, by_time);
}
