/* Tells what is new among the checkpoints that other programs write. Runs as the job's user. */
#include "coordinator/files/watcher.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define DIGITS "0123456789"

int watcher_open(struct watcher *watcher, const char *dir, const char *pattern,
                 const struct selection *selection, struct fault *fault)
{
    survey_destroy(watcher->survey);
    *watcher = (struct watcher){ .survey = survey_create(dir, pattern, selection->family, fault) };
    if (!watcher->survey)
        return -1;
    survey_prefer(watcher->survey, selection->seen);
    watcher->offer_is_runs = *selection->seen;
    return survey_scan(watcher->survey, fault);
}

int64_t watcher_newest_stamp(const struct watcher *watcher)
{
    int64_t newest = 0;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        if (survey_at(watcher->survey, i)->mtime_ns > newest)
            newest = survey_at(watcher->survey, i)->mtime_ns;
    }
    return newest;
}

static bool qualifies(const struct survey_checkpoint *checkpoint, const struct selection *selection)
{
    return checkpoint && checkpoint->usable && checkpoint->mtime_ns > selection->since &&
           checkpoint->mtime_ns != selection->rejected;
}

const struct survey_checkpoint *watcher_choose(const struct watcher *watcher,
                                               const struct selection *selection,
                                               const struct survey_checkpoint *except)
{
    const struct survey_checkpoint *best = survey_offer(watcher->survey);
    if (best != except && qualifies(best, selection))
        return best;
    const struct survey_checkpoint *other = NULL;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *checkpoint = survey_at(watcher->survey, i);
        if (checkpoint == except || !qualifies(checkpoint, selection))
            continue;
        if (best && !strcmp(checkpoint->family, best->family))
            return checkpoint;
        other = other ? other : checkpoint;
    }
    return other;
}

void watcher_offer(struct watcher *watcher, const struct survey_checkpoint *offered)
{
    text_copy(watcher->family, sizeof watcher->family, offered ? offered->family : "");
    text_copy(watcher->offered_family, sizeof watcher->offered_family, watcher->family);
    watcher->offered_step = offered ? offered->step : -1;
    watcher->opened_stamp = watcher_newest_stamp(watcher);
}

bool watcher_is_new(const struct watcher *watcher, const struct survey_checkpoint *checkpoint)
{
    return checkpoint->mtime_ns > watcher->opened_stamp;
}

void watcher_note_load(struct watcher *watcher, int64_t step)
{
    if (step >= 0 && step < watcher->offered_step)
        watcher->offered_step = step;
}

/* What the run has written outranks what it began from, such as pretrained weights. */
const struct survey_checkpoint *watcher_best(const struct watcher *watcher,
                                             const struct selection *selection)
{
    const struct survey_checkpoint *best = watcher_choose(watcher, selection, NULL);
    if (!best || watcher->offer_is_runs || watcher_is_new(watcher, best))
        return best;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *other = survey_at(watcher->survey, i);
        if (qualifies(other, selection) && !other->lesser && watcher_is_new(watcher, other) &&
            strcmp(other->family, best->family) != 0)
            return other;
    }
    return best;
}

static const char *find_regress(struct watcher *watcher, const struct survey_checkpoint *best)
{
    /* Once it has gone beyond the offer it has loaded it, whatever older files it then touches. */
    bool is_its_kin = best && !strcmp(best->family, watcher->offered_family);
    if (best && watcher_is_new(watcher, best) && best->step > watcher->offered_step && is_its_kin)
        watcher->offered_step = -1;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *checkpoint = survey_at(watcher->survey, i);
        bool is_whole = checkpoint->usable || checkpoint->verdict == SURVEY_WHOLE;
        bool is_new = is_whole && watcher_is_new(watcher, checkpoint);
        bool is_lower = checkpoint->step >= 0 && checkpoint->step < watcher->offered_step;
        if (is_new && is_lower && !strcmp(checkpoint->family, watcher->offered_family))
            return checkpoint->name;
    }
    return NULL;
}

static bool is_new_high(const struct watcher *watcher, const struct survey_checkpoint *checkpoint)
{
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *old = survey_at(watcher->survey, i);
        bool was_there = old->usable && !watcher_is_new(watcher, old);
        if (was_there && old->step >= checkpoint->step && !strcmp(old->family, checkpoint->family))
            return false;
    }
    return true;
}

/* The offer keeps to one family, but a script may have gone on to a second program. */
static bool other_has_advanced(const struct watcher *watcher, const struct survey_checkpoint *best)
{
    if (!best || watcher_is_new(watcher, best))
        return false;
    const struct survey_checkpoint *newest = best;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *checkpoint = survey_at(watcher->survey, i);
        if (checkpoint->usable && checkpoint->step >= 0 && checkpoint->mtime_ns > newest->mtime_ns)
            newest = checkpoint;
    }
    return watcher_is_new(watcher, newest) && strcmp(newest->family, best->family) != 0 &&
           is_new_high(watcher, newest);
}

/* Lightning goes back to its last hpc_ckpt file whatever is newer, so there a lower step says
 * nothing against the program. Returns the newest file's stamp in such a folder, else 0. */
static int64_t lightning_stamp(const struct watcher *watcher)
{
    int64_t newest = 0;
    bool found = false;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *checkpoint = survey_at(watcher->survey, i);
        found |= checkpoint->usable && strstr(checkpoint->name, "hpc_ckpt_");
        if (checkpoint->usable && checkpoint->mtime_ns > newest)
            newest = checkpoint->mtime_ns;
    }
    return found ? newest : 0;
}

/* As ckpt_97.finished beside ckpt_97.pt, done_97.finished, or any inside a checkpoint's folder. */
static bool marks_one_save(const struct survey_marker *marker, const struct survey_checkpoint *save)
{
    char stem[PATH_MAX];
    text_copy(stem, sizeof stem, marker->path);
    *strrchr(stem, '.') = '\0';
    size_t length = strlen(save->path);
    bool is_inside = !strncmp(stem, save->path, length) && strchr("/", stem[length]);
    bool is_namesake = text_starts_with(save->path, stem) && save->path[strlen(stem)] == '.';
    bool has_step = false;
    for (char *at = basename(stem); *(at += strcspn(at, DIGITS));)
        has_step |= strtoll(at, &at, 10) == save->step;
    return is_inside || is_namesake || has_step;
}

void watcher_describe(struct watcher *watcher, const struct selection *selection,
                      struct look_result *found)
{
    const struct survey_checkpoint *best = watcher_best(watcher, selection);
    const struct survey_marker *finished = survey_finished(watcher->survey);
    found->surveyed = true;
    if (finished && !(best && marks_one_save(finished, best)))
        found->finished_stamp = finished->mtime_ns;
    found->writing = survey_writing(watcher->survey);
    found->regress = find_regress(watcher, best);
    found->stamp = best ? best->mtime_ns : 0;
    found->step = best ? best->step : -1;
    found->name = best ? best->name : "";
    found->new_family = best && strcmp(best->family, watcher->family) != 0;
    found->advanced = other_has_advanced(watcher, best);
    if (best && lightning_stamp(watcher)) {
        found->stamp = lightning_stamp(watcher);
        found->step = -1;
        found->regress = NULL;
    }
    if (best)
        text_copy(watcher->family, sizeof watcher->family, best->family);
}
