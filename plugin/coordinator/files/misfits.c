/* Runs as the job's user.
 *
 * A save did not fit if it is torn or has holes, and there is no room when we first see it so. The
 * notes of that are empty files, since nothing else can be written then. */
#include "coordinator/files/misfits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/files/room.h"
#include "store/base/folder.h"
#include "store/base/tree.h"
#include "util/files.h"
#include "util/text.h"

#define NOTE "misfit-" /* and its stamp */
#define HOLE_LEAST 4096

int misfits_recall(const struct spare_place *place, struct survey *survey, struct fault *fault)
{
    bool any = false;
    struct tree_list list = tree_list(folder_open_part(place->dir, PART_SPARE, false, fault));
    while (tree_next(&list)) {
        if (text_starts_with(list.name, NOTE))
            any |= survey_add_misfit(survey, strtoll(list.name + strlen(NOTE), NULL, 10)) == 0;
    }
    tree_end(&list);
    return any ? survey_scan(survey, fault) : 0;
}

static bool has_holes(const char *home, const struct survey_checkpoint *save)
{
    for (size_t i = 0; i < save->file_count; i++) {
        char path[PATH_MAX];
        struct stat status;
        if (files_join(path, home, save->files[i]) == 0 && lstat(path, &status) == 0 &&
            status.st_size - status.st_blocks * 512 >= HOLE_LEAST)
            return true;
    }
    return false;
}

void misfits_learn(struct misfits *misfits, const char *home, const struct survey_checkpoint *save)
{
    if (!save)
        return;
    /* One that is still being written has holes too, so a single one without them decides. */
    misfits->holes_are_usual =
        (misfits->holes_are_usual || !misfits->has_learned) && has_holes(home, save);
    misfits->has_learned = true;
    misfits->told = false;
}

static bool is_suspect(const struct misfits *misfits, const char *home,
                       const struct survey_checkpoint *save, bool ended)
{
    if (save->mtime_ns <= misfits->checked && !ended)
        return false;
    return save->verdict == SURVEY_TORN || (!misfits->holes_are_usual && has_holes(home, save));
}

static void note(const struct spare_place *place, struct survey *survey, int64_t stamp)
{
    char name[64];
    text_format(name, sizeof name, NOTE "%" PRId64, stamp);
    spare_date(place, name);
    survey_add_misfit(survey, stamp);
}

int misfits_find(struct misfits *misfits, const struct spare_place *place, struct watcher *watcher,
                 bool ended, struct fault *fault)
{
    bool tried = ended; /* a program that has failed may have left only a temporary file */
    int error = tried ? room_try(place->dir) : 0;
    bool noted = false;
    if (misfits->holes_are_usual && survey_count(watcher->survey) > 0) /* it may be whole by now */
        misfits->holes_are_usual = has_holes(place->home, survey_at(watcher->survey, 0));
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *save = survey_at(watcher->survey, i);
        if (!watcher_is_new(watcher, save) || !is_suspect(misfits, place->home, save, ended))
            continue;
        error = tried ? error : room_try(place->dir);
        tried = true;
        if (error && save->mtime_ns > misfits->newest)
            misfits->newest = save->mtime_ns;
        if (error && save->verdict != SURVEY_TORN) {
            note(place, watcher->survey, save->mtime_ns);
            noted = true;
        }
    }
    misfits->checked = watcher_newest_stamp(watcher);
    if (!error)
        return 0;
    spare_date(place, SPARE_FULL);
    if (!misfits->told)
        room_tell_of_none(place->home, error, place->tell);
    misfits->told = true;
    return noted ? survey_scan(watcher->survey, fault) : 0;
}

bool misfits_have_last(const struct misfits *misfits, const struct watcher *watcher)
{
    return misfits->newest && misfits->newest == watcher_newest_stamp(watcher);
}
