/* Rules out what is older than the checkpoint that a job saw being written. */
#include <string.h>

#include "survey/scan.h"
#include "util/text.h"

/* The one of that name, unless it is a mere part of another's save. */
static const struct candidate *find_seen(const struct scan *scan, const char *name)
{
    const struct candidate *found = NULL;
    for (size_t i = 0; i < scan->count; i++) {
        const struct candidate *candidate = &scan->candidates[i];
        bool named = strcmp(candidate->shown.name, name) == 0;
        if (named && !offer_is_part(candidate))
            return candidate;
        if ((named || table_find(&candidate->files, name)) &&
            (!found || candidate->rank > found->rank))
            found = candidate;
    }
    return found;
}

/* The usable one of the family that was written last. */
static const struct candidate *find_stand_in(const struct scan *scan, const char *family)
{
    const struct candidate *found = NULL;
    for (size_t i = 0; i < scan->count; i++) {
        const struct candidate *candidate = &scan->candidates[i];
        if (candidate->shown.usable && strcmp(candidate->family, family) == 0 &&
            (!found || candidate->shown.mtime_ns > found->shown.mtime_ns))
            found = candidate;
    }
    return found;
}

/* `anchor` is the one that was seen, what stands in for it, or NULL. */
static bool is_current(const struct candidate *candidate, const struct candidate *anchor,
                       const struct evidence *seen)
{
    int64_t time = candidate->shown.mtime_ns;
    if (seen->mtime_ns > 0 && time > seen->mtime_ns && !candidate->shown.lesser)
        return true;
    if (anchor && table_find(&anchor->files, candidate->shown.name))
        return true;
    if (!anchor || time < anchor->shown.mtime_ns)
        return false;
    return candidate_same_family(candidate, anchor) || offer_same_state(candidate, anchor);
}

void evidence_apply(struct scan *scan, struct evidence *seen)
{
    if (!*seen->name)
        return;
    char family[PATH_MAX];
    const struct candidate *anchor = find_seen(scan, seen->name);
    /* An export says nothing about where the run's state is. */
    if (anchor && anchor->shown.lesser && !anchor->shown.usable &&
        anchor->shown.verdict == SURVEY_WHOLE)
        return;
    if (anchor)
        seen->mtime_ns = anchor->shown.mtime_ns;
    else
        candidate_family(scan, seen->name, family);
    if (!anchor || !anchor->shown.usable)
        anchor = find_stand_in(scan, anchor ? anchor->family : family);

    for (size_t i = 0; i < scan->count; i++) {
        struct candidate *candidate = &scan->candidates[i];
        candidate->outdated = !is_current(candidate, anchor, seen);
        if (candidate->outdated && candidate->shown.usable && !anchor) {
            candidate->shown.usable = false;
            text_format(candidate->finding->reason, REASON_MAX,
                        "it cannot stand in for %s, which this run saved", seen->name);
            text_make_printable(candidate->finding->reason);
        }
    }
}
