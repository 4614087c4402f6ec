/* Settles each checkpoint's step and its order in its family, from its name and its own record. */
#include "survey/scan.h"

struct family {
    struct candidate *members; /* newest first, by their names */
    size_t count;
};

static bool has_record(const struct candidate *candidate)
{
    const struct finding *finding = candidate->finding;
    return finding->simulation || finding->progress.epoch > 0 || finding->progress.step > 0;
}

/* The name settles a tie. What is flawed may say nothing, and is put first. */
static struct numbering recorded_order(const struct candidate *candidate)
{
    const struct progress *progress = &candidate->finding->progress;
    const int64_t *named = candidate->numbering.keys;
    bool by_step = progress->step > 0 && !progress->partial;
    if (!has_record(candidate))
        return (struct numbering){ .keys = { INT64_MAX, 0, named[0], named[1] } };
    return (struct numbering){ .keys = { by_step ? 0 : progress->epoch, progress->step, named[0],
                                         named[1] } };
}

static bool all_have_records(struct family family)
{
    size_t count = 0;
    for (size_t i = 0; i < family.count; i++) {
        count += has_record(&family.members[i]);
        if (!has_record(&family.members[i]) && !finding_is_flawed(family.members[i].finding))
            return false;
    }
    return count > 0;
}

/* It takes the times as a second witness, since each stage of a run may count from 0. Between
 * namesakes such as last.pt, the later start counts and not the further one. */
static bool records_contradict(struct family family)
{
    const struct candidate *before = NULL;
    if (family.members->numbering.count == 0)
        return false;
    for (size_t i = 0; i < family.count; i++) {
        const struct candidate *member = &family.members[i];
        if (!has_record(member))
            continue;
        struct numbering order = recorded_order(member);
        struct numbering order_before = before ? recorded_order(before) : order;
        if (before && name_compare(&order, &order_before) > 0 &&
            member->shown.mtime_ns >= before->shown.mtime_ns)
            return true;
        before = member;
    }
    return false;
}

/* Of two unlabelled numbers the first leads, unless the times follow the second alone: an epoch
 * that is worked out from the step falls when the batch size does. */
static bool second_number_leads(struct family family)
{
    bool contradicts = false;
    if (family.members->numbering.count != 2 || (family.members->traits & TRAIT_LABELLED))
        return false;
    for (size_t i = 1; i < family.count; i++) {
        const struct candidate *a = &family.members[i - 1];
        const struct candidate *b = &family.members[i];
        bool higher = b->numbering.keys[1] > a->numbering.keys[1];
        if (higher != (b->shown.mtime_ns > a->shown.mtime_ns))
            return false;
        contradicts |= higher;
    }
    return contradicts;
}

/* The 50 of resnet50.pth is a step only if the family has another number. */
static bool names_count(struct family family)
{
    const struct numbering *first = &family.members->numbering;
    return first->sure || name_compare(first, &family.members[family.count - 1].numbering) != 0;
}

static void settle_family(struct family family)
{
    bool recorded = all_have_records(family);
    bool reordered = recorded && records_contradict(family);
    bool by_second = !recorded && second_number_leads(family);
    bool counts = names_count(family);
    bool has_steps = false;
    for (size_t i = 0; recorded && i < family.count; i++) {
        const struct progress *progress = &family.members[i].finding->progress;
        has_steps |= progress->step > 0 && !progress->partial;
    }
    for (size_t i = 0; i < family.count; i++) {
        struct candidate *member = &family.members[i];
        const struct progress *progress = &member->finding->progress;
        /* Steps are compared from scan to scan, so their unit must not change with the files that
         * happen to be there: only a name that says what it counts keeps its own number. */
        bool labelled = (member->traits & TRAIT_LABELLED) && member->numbering.step >= 0 &&
                        !member->finding->simulation;
        if (has_steps && (reordered || !labelled))
            member->shown.step = has_record(member) && !progress->partial ? progress->step : -1;
        else
            member->shown.step = counts && !reordered ? member->numbering.step : -1;
        if (reordered)
            member->order = recorded_order(member);
        else if (by_second)
            member->order.keys[0] = 0;
    }
}

void steps_settle(struct scan *scan)
{
    for (size_t first = 0, end = 0; first < scan->count; first = end) {
        for (end = first + 1; end < scan->count && scan->candidates[end].place > 0;)
            end++;
        settle_family((struct family){ &scan->candidates[first], end - first });
    }
}
