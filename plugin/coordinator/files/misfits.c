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
#include "util/text.h"

#define NOTE "misfit-" /* and its stamp */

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

/* As where the file system compresses. A single save without them decides. */
static bool holes_are_usual(const struct misfits *misfits)
{
    return misfits->saw_holes && !misfits->saw_none;
}

static bool is_suspect(const struct misfits *misfits, const struct survey_checkpoint *save)
{
    return save->verdict == SURVEY_TORN || (save->has_holes && !holes_are_usual(misfits));
}

/* One that has changed since the last look may still be being filled. */
static void learn(struct misfits *misfits, const struct survey_checkpoint *save, bool is_news)
{
    if (!save->usable)
        return;
    misfits->saw_holes |= save->has_holes && !is_news;
    misfits->saw_none |= !save->has_holes;
    misfits->told &= !is_news;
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
    for (size_t i = survey_count(watcher->survey); i-- > 0;) {
        const struct survey_checkpoint *save = survey_at(watcher->survey, i);
        bool is_news =
            watcher_is_new(watcher, save) && (ended || save->mtime_ns > misfits->checked);
        bool is_tried = is_news && is_suspect(misfits, save);
        if (is_tried && !tried)
            error = room_try(place->dir);
        tried |= is_tried;
        if (!is_tried || !error) {
            learn(misfits, save, is_news);
            continue;
        }
        misfits->newest = save->mtime_ns > misfits->newest ? save->mtime_ns : misfits->newest;
        if (!holes_are_usual(misfits)) {
            note(place, watcher->survey, save->mtime_ns);
            noted = true;
        }
    }
    misfits->checked = watcher_newest_stamp(watcher);
    misfits->lacks_room = error != 0;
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
    int64_t last = watcher_newest_stamp(watcher);
    bool is_torn = false;
    for (size_t i = 0; i < survey_count(watcher->survey); i++) {
        const struct survey_checkpoint *save = survey_at(watcher->survey, i);
        is_torn |= save->mtime_ns == last && save->verdict == SURVEY_TORN;
    }
    return is_torn && last >= misfits->newest && last - misfits->newest <= SURVEY_RETRY_NANOS;
}
