/* Runs as the job's user. */
#include "coordinator/files/foreign.h"

#include <string.h>

#include "coordinator/files/elsewhere.h"
#include "coordinator/files/event_log.h"
#include "coordinator/files/folders.h"
#include "coordinator/files/sightings.h"
#include "recipe/advice.h"
#include "store/base/names.h"
#include "util/text.h"

#define ECHO_PATIENCE (SECOND / 4) /* for agents to tell of what our own scan has opened */

static int open_watcher(const struct folders *folders, struct kept_folder *kept,
                        struct fault *fault)
{
    struct spare_place *place = &kept->foreign.place;
    const struct selection *selection = &kept->selection;
    text_copy(place->home, sizeof place->home, *selection->home ? selection->home : kept->dir);
    if (watcher_open(&kept->watcher, place->home, folders->plan->settings.pattern, selection,
                     fault) < 0)
        return -1;
    return misfits_recall(place, kept->watcher.survey, fault);
}

static bool repair(struct kept_folder *kept)
{
    struct foreign *foreign = &kept->foreign;
    bool moved = spare_repair(&foreign->place, kept->watcher.survey, &kept->selection.rejected);
    spare_recall(&foreign->place, &foreign->saves.last);
    if (moved)
        text_copy(kept->selection.seen, sizeof kept->selection.seen,
                  *kept->selection.seen ? foreign->saves.last.name : "");
    return moved;
}

int foreign_open(struct folders *folders, struct kept_folder *kept, bool has_own,
                 struct fault *fault)
{
    struct foreign *foreign = &kept->foreign;
    struct selection *selection = &kept->selection;
    text_copy(foreign->place.dir, sizeof foreign->place.dir, kept->dir);
    text_copy(foreign->place.run_id, sizeof foreign->place.run_id, store_run_id(kept->store));
    foreign->place.job_dir = folders->plan->dir;
    foreign->place.tell = folders->tell;
    if (*selection->home && !elsewhere_claim(selection->home, kept->dir)) {
        folders->tell("%s is gone, or other tasks save there too, so nothing in it is offered",
                      selection->home);
        *selection->home = *selection->seen = '\0';
        spare_drop(&foreign->place);
    }
    if (has_own)
        spare_drop(&foreign->place);
    if (open_watcher(folders, kept, fault) < 0)
        return -1;
    spare_recall(&foreign->place, &foreign->saves.last);
    bool may_be_running = folders->plan->taking_over;
    return !has_own && !may_be_running && repair(kept) ? open_watcher(folders, kept, fault) : 0;
}

static int64_t own_stamp(const struct kept_folder *kept, const char *name)
{
    char path[PATH_MAX];
    text_format(path, sizeof path, NAME_OWN "/%s", name);
    return saves_stamp(kept->dir, path, NULL);
}

/* A family of the run's, named as the offer but in another folder, as in a sweep. */
static bool has_rival(const struct kept_folder *kept, const struct survey_checkpoint *offer)
{
    int64_t began = own_stamp(kept, "run.json");
    for (size_t i = 0; !kept->selection.strayed && i < survey_count(kept->watcher.survey); i++) {
        const struct survey_checkpoint *other = survey_at(kept->watcher.survey, i);
        if (other->usable && other->mtime_ns >= began &&
            strcmp(other->family, offer->family) != 0 &&
            !strcmp(basename(other->family), basename(offer->family)))
            return true;
    }
    return false;
}

void foreign_begin(struct folders *folders, struct kept_folder *kept,
                   const struct survey_checkpoint *offer)
{
    struct foreign *foreign = &kept->foreign;
    const struct spare_place *place = &foreign->place;
    foreign->is_fresh = foreign->has_progress = false;
    if (offer && has_rival(kept, offer))
        text_copy(foreign->advice, sizeof foreign->advice,
                  "Several trainings share the folder, and $AUTORESUME_CHECKPOINT names only one. "
                  "Have each load its own newest file, or run each by: autoresume stage NAME --");
    else if (offer)
        recipes_resume_advice(folders->recipes, "", offer->name, offer->path, foreign->advice,
                              sizeof foreign->advice);
    if (folders->plan->taking_over)
        return;
    /* To do a finished run again is nothing that we have caused. */
    bool is_unfinished = *foreign->saves.last.name || kept->memory.completions == 0;
    if (offer && kept != folders->kept[0])
        clock_sleep(ECHO_PATIENCE);
    sightings_forget(place->home, NEVER);
    load_await(&foreign->load, kept->watcher.survey, offer, own_stamp(kept, "run.json"),
               is_unfinished);
    foreign->may_stray = kept->selection.midway;
    foreign->has_strayed = kept->selection.strayed;
    kept->selection.strayed = false;
    spare_date(place, SPARE_BEGAN);
    if (!offer && kept->memory.has_had)
        spare_tell_where(place);
    if (!offer || !is_unfinished)
        return;
    foreign->bytes = offer->bytes;
    bool is_later = offer->mtime_ns > save_set_newest(&foreign->saves.last);
    foreign->has_progress = is_later && offer->step < 0 && kept->memory.started;
    saves_follow(&foreign->saves, place->home, offer, true);
    spare_keep(place, &foreign->saves.last);
}

static void follow_load(const struct folders *folders, struct kept_folder *kept)
{
    struct load *load = &kept->foreign.load;
    if (load->state != LOAD_AWAITED)
        return;
    load_follow(load, kept->foreign.place.home, kept->watcher.survey);
    if (load->state != LOAD_SEEN)
        return;
    folders->tell("the program has read %s, so it resumes", load->name);
    event_log_record(folders, kept->dir, "loaded", load->step, load->name);
    watcher_note_load(&kept->watcher, load->step);
}

/* Once, the training may just have finished as it was stopped. Twice in a row, each start makes up
 * a new folder, as experiment trackers do. */
static void follow_namesakes(const struct folders *folders, struct kept_folder *kept)
{
    struct foreign *foreign = &kept->foreign;
    struct load *load = &foreign->load;
    const struct survey_checkpoint *new =
        foreign->may_stray ? load_find_namesake(load, kept->watcher.survey) : NULL;
    if (!new)
        return;
    foreign->may_stray = false;
    if (!load_saw_written(foreign->place.home, new))
        return;
    kept->selection.strayed = true;
    if (foreign->has_strayed) {
        load_give_up(load, new->name);
        return;
    }
    folders->tell("WARNING: the program has saved %s, and has read no checkpoint of the attempt "
                  "before. Unless that is a further training, it has started over; once more, and "
                  "the job is stopped",
                  new->name);
}

/* The tasks of an array may share the folder that was named, with one below it for each. */
static bool may_move_in(const struct folders *folders, const struct kept_folder *kept,
                        const struct elsewhere *found)
{
    size_t length = strlen(folders->common);
    bool is_below =
        length && !strncmp(found->folder, folders->common, length) && found->folder[length] == '/';
    return is_below && found->is_jobs && kept == folders->kept[0] &&
           elsewhere_claim(found->folder, kept->dir);
}

static int look_elsewhere(struct folders *folders, struct kept_folder *kept, struct fault *fault)
{
    struct elsewhere found;
    const char *dir = folders->plan->dir;
    if (kept->foreign.said_elsewhere || *kept->selection.home ||
        !elsewhere_find(dir, folders->plan->settings.pattern, &found))
        return 0;
    if (may_move_in(folders, kept, &found)) {
        folders->tell("this task saves in %s, so its checkpoints are looked for there",
                      found.folder);
        text_copy(kept->selection.home, sizeof kept->selection.home, found.folder);
        if (kept->selection.afresh)
            kept->selection.since = own_stamp(kept, "run.json") - 1;
        int result = open_watcher(folders, kept, fault);
        kept->watcher.offered_step = -1;
        return result;
    }
    if (!found.is_jobs && *folders->common) /* most likely another task's */
        return 0;
    kept->foreign.said_elsewhere = true;
    folders->tell("WARNING: %s was written %s, and nothing has been saved in %s. If that is the "
                  "program's checkpoint, give --ckpt-dir=%s",
                  found.file, found.is_jobs ? "by this job" : "on this job's node", kept->dir,
                  found.folder);
    event_log_record(folders, kept->dir, "elsewhere", -1, found.folder);
    return 0;
}

/* While the newest is being rewritten, an older or a lesser one is the best that there is. */
static bool is_latest(const struct saves *saves, const struct survey_checkpoint *best)
{
    if (!best || !*saves->last.name || !strcmp(best->name, saves->last.name))
        return best != NULL;
    return !best->lesser && best->mtime_ns > save_set_newest(&saves->last);
}

static void follow_saves(struct kept_folder *kept, bool ended, bool is_held,
                         struct look_result *found)
{
    struct foreign *foreign = &kept->foreign;
    const char *home = foreign->place.home;
    msec_t began = clock_now();
    const struct survey_checkpoint *best = watcher_best(&kept->watcher, &kept->selection);
    /* Until it has loaded, what it writes beside the old checkpoint may be of another start. */
    bool is_followed = (*foreign->saves.last.name && foreign->load.state != LOAD_AWAITED) ||
                       (best && watcher_is_new(&kept->watcher, best));
    bool is_again = best && !strcmp(best->family, foreign->saves.last.family);
    enum save_news news = !is_held && is_followed && is_latest(&foreign->saves, best)
                              ? saves_follow(&foreign->saves, home, best, ended)
                              : SAVE_NONE;
    found->writing |= is_held || news == SAVE_PARTIAL || news == SAVE_UNSURE;
    if (news == SAVE_PARTIAL)
        found->stamp = 0;
    if (news != SAVE_COMPLETE)
        return;
    kept->selection.midway = foreign->is_fresh && is_again;
    foreign->is_fresh = true;
    foreign->bytes = best->bytes;
    spare_keep(&foreign->place, &foreign->saves.last);
    if (!best->lesser && watcher_is_new(&kept->watcher, best))
        text_copy(kept->selection.seen, sizeof kept->selection.seen, best->name);
    if (foreign->load.state != LOAD_AWAITED)
        sightings_forget(home, began);
}

int foreign_look(struct folders *folders, struct kept_folder *kept, enum look look,
                 struct look_result *found, struct fault *fault)
{
    struct foreign *foreign = &kept->foreign;
    struct save_set *last = &foreign->saves.last;
    if (sightings_have_ended())
        folders->tell("the program's use of %s is not observed any more, since too much happens "
                      "there, or inotify's limits are used up; going by names and steps",
                      folders->plan->dir);
    bool has_none = !*last->name && !watcher_best(&kept->watcher, &kept->selection);
    if (has_none && look_elsewhere(folders, kept, fault) < 0)
        return -1;
    msec_t began = clock_now();
    /* A format that cannot prove itself whole counts only once a scan finds it unchanged. */
    for (int scan = 0; scan < (look == LOOK_FULL ? 1 : 2); scan++) {
        if (survey_scan(kept->watcher.survey, fault) < 0)
            return -1;
    }
    found->took = clock_now() - began;
    bool is_held = look != LOOK_ENDED && saves_are_held(&foreign->saves, foreign->place.home,
                                                        survey_at(kept->watcher.survey, 0));
    bool has_ended = look != LOOK_FULL;
    if ((has_ended || !is_held) &&
        misfits_find(&foreign->misfits, &foreign->place, &kept->watcher, has_ended, fault) < 0)
        return -1;
    found->did_not_fit = misfits_have_last(&foreign->misfits, &kept->watcher);
    found->lacks_room = has_ended && foreign->misfits.lacks_room;
    follow_load(folders, kept);
    follow_namesakes(folders, kept);
    watcher_describe(&kept->watcher, &kept->selection, found);
    found->advice = foreign->advice;
    found->unloaded = foreign->load.state == LOAD_SKIPPED;
    if (found->unloaded)
        found->regress = foreign->load.name;
    if (!found->regress) {
        follow_saves(kept, look == LOOK_ENDED, is_held, found);
    } else if (*last->name && !last->is_disowned) { /* it may have read it, and not loaded */
        last->is_disowned = true;
        spare_note(&foreign->place, last);
    }
    kept->selection.midway |= look == LOOK_ENDED && foreign->is_fresh;
    if (*last->name && look == LOOK_ENDED)
        spare_date(&foreign->place, SPARE_ENDED);
    if (*last->name && !found->did_not_fit) /* else the spare may be all that is left */
        spare_mind_room(&foreign->place, foreign->bytes);
    return 0;
}

void foreign_close(struct folders *folders, struct kept_folder *kept, bool has_finished)
{
    struct fault ignored; /* the next job repairs it */
    if (!kept->watcher.survey)
        return;
    follow_load(folders, kept);
    if (has_finished && !misfits_have_last(&kept->foreign.misfits, &kept->watcher))
        spare_drop(&kept->foreign.place);
    else if (kept->foreign.saves.last.is_disowned &&
             survey_scan(kept->watcher.survey, &ignored) == 0)
        repair(kept);
}
