/* Decides which candidates a job could resume from, and picks one. Touches no file. */
#include <string.h>

#include "survey/scan.h"
#include "util/text.h"

bool offer_is_part(const struct candidate *candidate)
{
    const struct finding *finding = candidate->finding;
    if (candidate->folder || finding->part)
        return finding->part;
    if (name_ends_in(candidate->path, "pdopt"))
        return true;
    /* As in ckpt_with_optimizer.pt, the word may only describe a full state. */
    if (finding->optimizer && strcmp(finding->layout, "torch") == 0 &&
        (candidate->traits & (TRAIT_FOREIGN | TRAIT_CHECKPOINT | TRAIT_LAST)))
        return false;
    return (candidate->traits & TRAIT_PART) && !strstr(basename(candidate->path), "model");
}

static enum rank rank_of(const struct candidate *candidate, bool asked)
{
    const struct finding *finding = candidate->finding;
    bool averaged = ((candidate->traits & TRAIT_AVERAGE) && !finding->optimizer) ||
                    text_ends_with(candidate->path, "-EMA.ckpt");
    bool partial = finding->weights_only || offer_is_part(candidate);
    if ((candidate->traits & (TRAIT_BEST | TRAIT_WRECK)) || averaged || partial)
        return RANK_LAST_RESORT;
    bool vague = finding->generic && !asked;
    return (finding->weights || vague) && !finding->optimizer && !candidate->completed
               ? RANK_WEIGHTS
               : RANK_FULL;
}

void offer_weigh(const struct scan *scan, struct candidate *candidate)
{
    struct finding *finding = candidate->finding;
    bool asked = scan->pattern->count > 0;
    bool whole = finding->verdict == SURVEY_WHOLE;
    candidate->rank = rank_of(candidate, asked);
    candidate->shown.lesser = candidate->rank == RANK_LAST_RESORT;
    candidate->shown.usable = whole || (asked && finding->opaque);
    if (asked)
        return;
    if (finding->opaque) {
        text_append(finding->reason, REASON_MAX, "; to use it, name it with --ckpt-pattern");
    } else if (whole && (finding->weights_only || offer_is_part(candidate))) {
        candidate->shown.usable = false;
        text_copy(finding->reason, REASON_MAX,
                  finding->weights_only ? "it holds only weights, and no optimizer state"
                                        : "it is only a part of a checkpoint");
    }
}

bool offer_same_state(const struct candidate *a, const struct candidate *b)
{
    if (a->finding->simulation)
        return strcmp(a->finding->layout, b->finding->layout) == 0 &&
               candidate_compare_folders(a, b) == 0;
    bool both_full = a->finding->optimizer && b->finding->optimizer;
    return both_full && a->finding->tensor_bytes > 0 &&
           a->finding->tensor_bytes == b->finding->tensor_bytes;
}

static bool stands_at(const struct candidate *candidate, enum rank rank)
{
    return candidate->shown.usable && !candidate->outdated && candidate->rank == rank;
}

/* Is it the newest of its family that is usable at this rank? */
static bool leads(const struct scan *scan, const struct candidate *candidate, enum rank rank)
{
    if (!stands_at(candidate, rank))
        return false;
    for (const struct candidate *other = candidate;
         candidate->place > 0 && other > scan->candidates;) {
        other--;
        if (stands_at(other, rank) && candidate_same_family(other, candidate))
            return false;
    }
    return true;
}

/* The newest of the families' leaders; with `like`, only of those that hold the same state. */
static const struct candidate *newest(const struct scan *scan, enum rank rank,
                                      const struct candidate *like)
{
    const struct candidate *best = like;
    for (size_t i = 0; i < scan->count; i++) {
        const struct candidate *candidate = &scan->candidates[i];
        bool newer = !best || candidate->shown.mtime_ns > best->shown.mtime_ns;
        bool alike = !like || offer_same_state(candidate, like);
        if (newer && alike && leads(scan, candidate, rank))
            best = candidate;
    }
    return best;
}

static const struct candidate *leader_of(const struct scan *scan, const char *family,
                                         enum rank rank)
{
    for (size_t i = 0; i < scan->count; i++) {
        const struct candidate *candidate = &scan->candidates[i];
        if (stands_at(candidate, rank) && strcmp(candidate->family, family) == 0)
            return candidate;
    }
    return NULL;
}

/* Of one save's files, the main model's is written first. */
static const struct candidate *head_of_save(const struct scan *scan, const struct candidate *offer)
{
    const struct candidate *head = offer;
    for (size_t i = 0; !offer->folder && i < scan->count; i++) {
        const struct candidate *other = &scan->candidates[i];
        if (other->shown.usable && other->rank == offer->rank &&
            other->shown.mtime_ns < head->shown.mtime_ns &&
            table_find(&offer->files, other->shown.name))
            head = other;
    }
    return head;
}

void offer_choose(struct scan *scan, const char *family)
{
    for (int rank = RANK_FULL; rank >= RANK_SUPERSEDED && !scan->offer; rank--)
        scan->offer = newest(scan, (enum rank)rank, leader_of(scan, family, (enum rank)rank));
    if (scan->offer && strcmp(scan->offer->family, family) != 0)
        scan->offer = head_of_save(scan, scan->offer);
}
