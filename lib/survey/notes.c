/* Words the lines that explain a survey's choice. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "survey/scan.h"
#include "util/say.h"
#include "util/text.h"

#define NOTES_MAX 60
#define SKIPS_MAX 30
#define RIVALS_MAX 4

void notes_add(struct scan *scan, const char *format, ...)
{
    char line[SAY_MAX];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    text_make_printable(line);
    if (scan->notes.count < NOTES_MAX)
        (void)table_add(&scan->notes, line, 0);
}

static const char *why_lesser(const struct candidate *candidate)
{
    if (candidate->rank == RANK_SUPERSEDED)
        return "a later start has saved in another folder";
    if (candidate->traits & TRAIT_WRECK)
        return "its name says that the run had gone wrong";
    if (candidate->traits & TRAIT_BEST)
        return "the best checkpoint need not be the newest";
    if (candidate->rank == RANK_LAST_RESORT && (candidate->traits & TRAIT_AVERAGE))
        return "it holds averaged weights";
    return "it does not hold the whole state of the training";
}

/* NULL if it needs no line of its own: rivals share one. */
static const char *why_skipped(const struct candidate *candidate, const struct candidate *offer)
{
    bool kin = offer && candidate_same_family(candidate, offer);
    bool whole = candidate->finding->verdict == SURVEY_WHOLE;
    bool is_aside = candidate->finding->opaque || (whole && offer_is_part(candidate));
    if (offer && table_find(&offer->files, candidate->shown.name))
        return NULL;
    if (!candidate->shown.usable)
        return offer && !kin && is_aside ? NULL : candidate->finding->reason;
    if (candidate->outdated && !candidate->shown.lesser)
        return "this run was seen to save another since";
    return offer && candidate->rank < offer->rank ? why_lesser(candidate) : NULL;
}

static void explain_skips(struct scan *scan)
{
    const struct candidate *offer = scan->offer;
    size_t before = offer ? (size_t)(offer - scan->candidates) : scan->count;
    size_t skipped = 0;
    for (size_t i = 0; i < before; i++) {
        const char *why = why_skipped(&scan->candidates[i], offer);
        if (why && ++skipped <= SKIPS_MAX)
            notes_add(scan, "skipping %s: %s%s%s", scan->candidates[i].shown.name, why,
                      offer ? "; taking " : "", offer ? offer->shown.name : "");
    }
    if (skipped > SKIPS_MAX)
        notes_add(scan, "skipping %zu more; `autoresume list %s` gives the reasons",
                  skipped - SKIPS_MAX, scan->dir);
}

/* One trainer's several names for its state, such as last.ckpt and hpc_ckpt_1.ckpt, are no rivals.
 */
static bool is_rival(const struct candidate *candidate, const struct candidate *offer)
{
    if (!candidate->shown.usable || candidate->outdated || candidate_same_family(candidate, offer))
        return false;
    if (!candidate->finding->optimizer && table_find(&offer->files, candidate->shown.name))
        return false;
    if (candidate->rank != offer->rank)
        return candidate->rank == RANK_WEIGHTS && candidate < offer;
    bool lightning = strcmp(candidate->finding->layout, "lightning") == 0;
    bool same_trainer = lightning || candidate_compare_folders(candidate, offer) == 0;
    return !(same_trainer && offer_same_state(candidate, offer));
}

static void explain_rivals(struct scan *scan)
{
    const struct candidate *rivals[RIVALS_MAX];
    size_t count = 0;
    char list[SAY_MAX] = "";
    for (size_t i = 0; i < scan->count; i++) {
        const struct candidate *candidate = &scan->candidates[i];
        bool fresh = is_rival(candidate, scan->offer);
        for (size_t j = 0; fresh && j < count; j++)
            fresh = !candidate_same_family(candidate, rivals[j]);
        if (!fresh)
            continue;
        text_append(list, sizeof(list), ", %s", count < RIVALS_MAX ? candidate->family : "...");
        if (count == RIVALS_MAX)
            break;
        rivals[count++] = candidate;
    }
    if (count > 0)
        notes_add(scan,
                  "several kinds of checkpoint compete (%s%s); taking %s; to choose, %s "
                  "--ckpt-pattern",
                  scan->offer->family, list, scan->offer->shown.name,
                  scan->pattern->count ? "narrow" : "give");
}

void notes_explain(struct scan *scan)
{
    const struct candidate *offer = scan->offer;
    explain_skips(scan);
    if (!offer)
        return;
    if (offer->suspect)
        notes_add(scan, "%s is suspect: %s", offer->shown.name, offer->finding->reason);
    if (offer->rank == RANK_LAST_RESORT)
        notes_add(scan, "taking %s for want of another, although %s", offer->shown.name,
                  why_lesser(offer));
    explain_rivals(scan);
}
