/* Undoes what a job has done to another program's last checkpoint. Runs as the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "coordinator/files/sightings.h"
#include "coordinator/files/spare_parts.h"
#include "store/base/folder.h"
#include "store/status.h"
#include "util/files.h"
#include "util/text.h"

/* How long a program may have lived after its job last wrote its status. */
#define NANOS_AFTER_END (5 * NANOSECONDS)
#define NANOS_AFTER_SILENCE (60 * NANOSECONDS)

struct repair {
    const struct spare_place *place;
    struct save_set last;
    struct save_set whole; /* what the spare is of, if it can be used */
    char files[PATH_MAX];  /* the spare's */
    char aside[PATH_MAX];
    int64_t from, until; /* what was written between these is the job's doing */
    int64_t lived;       /* when the job was last known to run */
    int64_t ended;       /* when the program last ended in its own time */
    int64_t full;        /* when there was last found to be no room */
    bool moved;
};

static void find_times(struct repair *r)
{
    struct run_status status;
    struct fault ignored;
    const char *dir = r->place->job_dir;
    bool has_ended =
        status_read(dir, &status, &ignored) > 0 && !strcmp(status.progress.state, "ended");
    int64_t began = saves_stamp(r->place->dir, NAME_OWN "/" PART_SPARE "/" SPARE_BEGAN, NULL);
    int64_t saved = save_set_newest(&r->last);
    r->from = !began ? NEVER : began > saved ? began - 1 : saved;
    r->ended = saves_stamp(r->place->dir, NAME_OWN "/" PART_SPARE "/" SPARE_ENDED, NULL);
    r->lived = saves_stamp(dir, NAME_OWN "/" STATUS_FILE, NULL);
    r->full = saves_stamp(r->place->dir, NAME_OWN "/" PART_SPARE "/" SPARE_FULL, NULL);
    if (r->full > r->lived)
        r->lived = r->full;
    r->until = r->lived + (has_ended ? NANOS_AFTER_END : NANOS_AFTER_SILENCE);
    if (r->full + SURVEY_RETRY_NANOS > r->until)
        r->until = r->full + SURVEY_RETRY_NANOS;
}

static bool is_jobs(const struct repair *r, int64_t stamp)
{
    return stamp > r->from && stamp <= r->until;
}

static int move(const char *from_dir, const char *to_dir, const char *name)
{
    char from[PATH_MAX];
    char to[PATH_MAX];
    if (files_join(from, from_dir, name) < 0 || files_join(to, to_dir, name) < 0)
        return -1;
    spare_make_way(AT_FDCWD, to);
    return rename(from, to);
}

static int set_aside(struct repair *r, const char *name)
{
    spare_make_way(AT_FDCWD, r->aside);
    mkdir(r->aside, 0700); /* as the folder that it comes from may be */
    int result = move(r->place->home, r->aside, name);
    if (result < 0 && errno != ENOENT)
        r->place->tell("cannot set %s/%s aside: %s", r->place->home, name, strerror(errno));
    r->moved |= result == 0;
    return result < 0 && errno != ENOENT ? -1 : 0;
}

/* The last save's files go only if others take their place. */
static bool may_go(const struct repair *r, const char *file)
{
    return is_jobs(r, saves_stamp(r->place->home, file, NULL)) &&
           !table_find(&r->last.stamps, file);
}

/* A folder goes whole, or a program that looks for itself would still pick it. */
static bool set_save_aside(struct repair *r, const struct survey_checkpoint *save)
{
    bool goes_whole = *save->name && strcmp(save->name, ".") != 0;
    for (size_t i = 0; i < save->file_count; i++)
        goes_whole &= !text_starts_with(save->files[i], save->name) || may_go(r, save->files[i]);
    bool any = goes_whole && set_aside(r, save->name) == 0;
    for (size_t i = 0; i < save->file_count; i++)
        any |= may_go(r, save->files[i]) && set_aside(r, save->files[i]) == 0;
    return any;
}

/* A spare that shares its file with one that was overwritten is none. */
static void find_spare(struct repair *r)
{
    char dir[PATH_MAX];
    folder_path(r->place->dir, PART_SPARE, SPARE_WHOLE, dir);
    files_join(r->files, dir, SPARE_FILES);
    int fd = tree_open(AT_FDCWD, dir);
    save_set_read(&r->whole, fd, SPARE_LAST, r->place->run_id);
    files_close(fd);
    for (size_t i = 0; i < r->whole.stamps.count; i++) {
        const struct row *file = &r->whole.stamps.rows[i];
        if (saves_stamp(r->files, file->text, NULL) != file->value &&
            saves_stamp(r->place->home, file->text, NULL) != file->value)
            save_set_clear(&r->whole);
    }
}

void spare_tell_where(const struct spare_place *place)
{
    struct repair r = { .place = place };
    find_spare(&r);
    if (r.whole.stamps.count > 0)
        place->tell("%s was deleted, and we have a spare; to go on from that, copy all that is in "
                    "%s to %s",
                    r.whole.name, r.files, place->home);
    save_set_clear(&r.whole);
}

/* A kill midway leaves each file in one of the two places, so the next attempt finishes this. */
static bool put_back(struct repair *r, const char *why)
{
    const struct spare_place *place = r->place;
    find_spare(r);
    for (size_t i = 0; i < r->whole.stamps.count; i++) {
        const struct row *file = &r->whole.stamps.rows[i];
        if (saves_stamp(place->home, file->text, NULL) == file->value)
            continue;
        if (set_aside(r, file->text) < 0 || move(r->files, place->home, file->text) < 0) {
            place->tell("cannot put %s/%s back: %s", r->files, file->text, strerror(errno));
            return false;
        }
        r->moved = true;
    }
    if (r->whole.stamps.count == 0)
        return false;
    place->tell("%s was %s; it is put back as it was, from our spare. What was in its way is in %s",
                r->whole.name, why, r->aside);
    spare_note(place, &r->whole);
    int spare = spare_open(place, false);
    tree_remove(spare, SPARE_WHOLE);
    files_close(spare);
    return true;
}

struct renames {
    size_t home; /* the length of its path */
    struct table from, to;
};

static bool note_rename(void *context, const char *name, const struct sighting *file)
{
    struct renames *renames = context;
    bool stays_inside = file->became && !strncmp(file->became, file->path, renames->home + 1);
    if (stays_inside && table_add(&renames->to, file->became + renames->home + 1, 0) == 0)
        table_add(&renames->from, name, (int64_t)renames->to.count - 1);
    return false;
}

/* A program that starts over may first move its old outputs away, and needs them to go on. */
static void undo_renames(struct repair *r)
{
    const char *home = r->place->home;
    struct renames renames = { .home = strlen(home) };
    sightings_each(home, note_rename, &renames);
    for (size_t i = 0; i < renames.from.count; i++) {
        char old[PATH_MAX];
        char new[PATH_MAX];
        const char *name = renames.from.rows[i].text;
        const char *became = renames.to.rows[renames.from.rows[i].value].text;
        int64_t stamp = saves_stamp(home, became, NULL);
        if (stamp && stamp <= r->from && files_join(old, home, name) == 0 &&
            files_join(new, home, became) == 0 && set_aside(r, name) == 0 && rename(new, old) == 0)
            r->place->tell("%s has its name back, which the program had changed to %s", name,
                           became);
    }
    table_clear(&renames.from);
    table_clear(&renames.to);
}

struct harm {
    bool gone, rewritten;
    bool
        stale; /* a file that each save writes anew, and is no checkpoint by itself, is as it was */
    int64_t stamp;
};

static bool is_checkpoint(const struct survey *survey, const char *name)
{
    for (size_t i = 0; i < survey_count(survey); i++) {
        if (survey_at(survey, i)->usable && !strcmp(survey_at(survey, i)->name, name))
            return true;
    }
    return false;
}

static struct harm find_harm(const struct repair *r, const struct survey *survey)
{
    struct harm harm = { 0 };
    for (size_t i = 0; i < r->last.stamps.count; i++) {
        const struct row *file = &r->last.stamps.rows[i];
        int64_t habit = r->last.habits.rows[i].value;
        int64_t stamp = saves_stamp(r->place->home, file->text, NULL);
        if (!habit_is_sure(habit) && !r->last.is_disowned)
            continue;
        harm.gone |= !stamp;
        harm.rewritten |= stamp != file->value && is_jobs(r, stamp);
        harm.stale |=
            stamp == file->value && habit != HABIT_LEAVES && !is_checkpoint(survey, file->text);
        harm.stamp = stamp > harm.stamp ? stamp : harm.stamp;
    }
    return harm;
}

/* One that only falls short of its siblings may have been meant so. */
static bool is_torn(const struct repair *r, const struct survey_checkpoint *save)
{
    if (!*r->last.name)
        return save->verdict == SURVEY_TORN;
    bool is_kin = !strcmp(save->family, r->last.family) || !strcmp(save->name, r->last.name);
    bool falls_short = save->verdict == SURVEY_CANNOT_TELL && !save->usable;
    return is_kin && (save->verdict == SURVEY_TORN || (falls_short && save->mtime_ns > r->ended));
}

static void repair(struct repair *r, const struct survey *survey, int64_t *mixed)
{
    const struct survey_checkpoint *offer = survey_offer(survey);
    bool disowned = r->last.is_disowned;
    if (disowned)
        undo_renames(r);
    struct harm harm = find_harm(r, survey);
    /* Whole files are taken back only if the job ended before the rest was due. A program's last
     * save often leaves something out. */
    bool was_cut = r->lived < harm.stamp + saves_together(0) + 3 * save_set_span(&r->last);
    bool is_mixed = harm.rewritten && harm.stale && was_cut;
    bool has_successor = offer && is_jobs(r, offer->mtime_ns) && !disowned && !is_mixed;
    bool has_tried = disowned || is_mixed || harm.rewritten;
    for (size_t i = 0; i < survey_count(survey); i++) {
        const struct survey_checkpoint *save = survey_at(survey, i);
        bool is_outdone = has_successor && save->mtime_ns < offer->mtime_ns;
        if (!is_jobs(r, save->mtime_ns) || !(disowned || (is_torn(r, save) && !is_outdone)))
            continue;
        has_tried = true;
        if (set_save_aside(r, save))
            r->place->tell("%s %s, so it is now in %s", save->name,
                           disowned ? "was saved by a program that had started over"
                           : r->full >= save->mtime_ns ? "was cut short for want of room"
                                                       : "was cut short",
                           r->aside);
    }
    /* What is gone with no save in its place, somebody has deleted. */
    bool is_needed = has_tried && !has_successor && (harm.gone || harm.rewritten);
    const char *why = !harm.rewritten ? "deleted for a save that is of no use"
                      : disowned      ? "overwritten by a program that had started over"
                                      : "overwritten by a save that was cut short";
    bool is_back = is_needed && put_back(r, why);
    if (is_mixed && !is_back)
        *mixed = harm.stamp;
    r->last.is_disowned = false;
    if (disowned && !is_back)
        spare_note(r->place, &r->last);
}

bool spare_repair(const struct spare_place *place, const struct survey *survey, int64_t *mixed)
{
    struct repair r = { .place = place };
    spare_lock(place);
    spare_recall(place, &r.last);
    find_times(&r);
    folder_path(place->dir, PART_ASIDE, name_unique("saved").text, r.aside);
    repair(&r, survey, mixed);
    spare_unlock();
    save_set_clear(&r.last);
    save_set_clear(&r.whole);
    return r.moved;
}
