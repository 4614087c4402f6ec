/* Runs as the job's user. */
#include "coordinator/files/saves.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/files/sightings.h"
#include "store/base/names.h"
#include "util/text.h"

#define UNSURE_PATIENCE (2 * SECOND)
#define PARTIAL_PATIENCE (30 * SECOND) /* and three times what a save has taken */
#define NOT_OF_SAVES "@(*.@(log|csv|out|err|jsonl)|*log*.txt|*best*|*[0-9]*)"
#define NANOS_OF_ONE_WRITE (NANOSECONDS / 2) /* of which we may have seen only the first half */
#define TRACKER_BYTES 4096 /* beside numbered saves, a file that names the newest */
#define NEIGHBOURS_MAX 16
#define STILL_OPEN (-1) /* in place of how often a neighbour was written */

/* A save, as it is being put together. */
struct draft {
    const struct saves *saves;
    const char *dir;
    const struct survey_checkpoint *best;
    struct save_set set;
    struct table renamed;
    struct table neighbours; /* beside it, by how often they were written since the last save */
    struct table awaited;    /* that it may have, and lacks so far; with their habits */
    bool has_rewritten;
    bool came_again;   /* its own files are newer than all of the last save */
    bool awaits_close; /* of one of the last save's files */
};

static bool has_number(const char *path)
{
    return strpbrk(name_last(path), "0123456789") != NULL;
}

static bool is_numbered(const struct survey_checkpoint *checkpoint)
{
    return checkpoint->step >= 0 && has_number(checkpoint->name);
}

static bool is_beside(const char *one, const char *other)
{
    size_t length = (size_t)(name_last(one) - one);
    return length == (size_t)(name_last(other) - other) && !strncmp(one, other, length);
}

static bool note_written(void *context, const char *name, const struct sighting *file)
{
    struct draft *draft = context;
    if (file->renamed)
        table_add(&draft->renamed, name, 0);
    if (is_beside(name, draft->best->name) &&
        fnmatch(NOT_OF_SAVES, name_last(name), FNM_EXTMATCH | FNM_CASEFOLD) != 0)
        table_add(&draft->neighbours, name,
                  file->held && file->writes <= WRITES_OF_A_SAVE ? STILL_OPEN : file->writes);
    return false;
}

static enum habit habit_of_rewritten(struct draft *draft, const char *path)
{
    return table_find(&draft->renamed, path) ? HABIT_REPLACES : HABIT_OVERWRITES;
}

static bool is_with_save(const struct draft *draft, int64_t stamp, int64_t size)
{
    return llabs(stamp - draft->best->mtime_ns) < saves_together(size + draft->best->bytes);
}

static void add_own(struct draft *draft, const char *path)
{
    const struct save_set *last = &draft->saves->last;
    const struct row *before = table_find(&last->stamps, path);
    int64_t stamp = saves_stamp(draft->dir, path, NULL);
    bool has_own_name =
        is_numbered(draft->best) && (has_number(path) || text_starts_with(path, draft->best->name));
    int64_t habit = before && before->value == stamp ? table_find(&last->habits, path)->value
                    : !before && has_own_name        ? HABIT_LEAVES
                    : before || is_with_save(draft, stamp, 0) || !strcmp(path, draft->best->name)
                        ? habit_of_rewritten(draft, path)
                        : HABIT_UNKNOWN;
    draft->has_rewritten |= before && stamp - before->value > NANOS_OF_ONE_WRITE;
    if (stamp)
        save_set_add(&draft->set, path, stamp, habit);
}

/* One of the last save's, which this one may write again. Only that makes it sure to belong: the
 * file beside it may as well be another program's, or an earlier one's last. */
static void add_usual(struct draft *draft, const struct row *file, enum habit habit)
{
    const struct save_set *last = &draft->saves->last;
    const struct row *written = table_find(&draft->neighbours, file->text);
    int64_t size = 0;
    int64_t stamp = saves_stamp(draft->dir, file->text, &size);
    bool is_own = table_find(&draft->set.stamps, file->text) != NULL;
    if (!stamp || (!is_own && written && written->value > WRITES_OF_A_SAVE))
        return;
    if (!is_own && !is_numbered(draft->best) && strcmp(last->name, draft->best->name) != 0)
        habit = HABIT_TRAILS;
    if (!is_own && written && written->value == STILL_OPEN) {
        if (habit != HABIT_UNKNOWN)
            draft->awaits_close |= table_add(&draft->awaited, file->text, habit) == 0;
        return;
    }
    bool is_unclosed = written && written->value == 0;
    if (stamp == file->value ? habit != HABIT_UNKNOWN : is_unclosed)
        table_add(&draft->awaited, file->text, habit);
    if (stamp == file->value || is_own)
        return;
    draft->has_rewritten |= habit_is_sure(habit) && stamp - file->value > NANOS_OF_ONE_WRITE;
    if (is_with_save(draft, stamp, size))
        save_set_add(&draft->set, file->text, stamp,
                     draft->came_again ? habit_of_rewritten(draft, file->text) : habit);
    save_set_sort(&draft->set);
}

/* Files that are written once, and with the checkpoint, are part of it. Each must be waited for at
 * the next save, or a look between the files would keep it from being seen to belong. */
static void add_neighbours(struct draft *draft)
{
    int64_t most = is_numbered(draft->best) ? TRACKER_BYTES : 4 * draft->best->bytes;
    for (size_t i = 0, tried = 0; i < draft->neighbours.count && tried < NEIGHBOURS_MAX; i++) {
        const char *path = draft->neighbours.rows[i].text;
        if (draft->neighbours.rows[i].value != 1 || table_find(&draft->set.stamps, path))
            continue;
        tried++;
        int64_t size = 0;
        int64_t stamp = saves_stamp(draft->dir, path, &size);
        if (is_with_save(draft, stamp, size) && size <= most)
            save_set_add(&draft->set, path, stamp, HABIT_TRAILS);
        save_set_sort(&draft->set);
    }
}

static bool is_patient(struct saves *saves, msec_t least)
{
    int64_t took = save_set_span(&saves->last);
    if (!saves->partial_since)
        saves->partial_since = clock_now();
    return clock_now() < saves->partial_since + least + 3 * took / NANOSECONDS_PER_MSEC;
}

/* What did not come is not waited for again. Until the next save, it stays part of this one. */
static void settle_awaited(struct draft *draft, bool is_next)
{
    for (size_t i = 0; i < draft->awaited.count; i++) {
        const struct row *file = &draft->awaited.rows[i];
        struct row *own = (struct row *)table_find(&draft->set.habits, file->text);
        int64_t size = 0;
        int64_t stamp = saves_stamp(draft->dir, file->text, &size);
        if (own && is_next && strcmp(file->text, draft->best->name) != 0)
            own->value = HABIT_UNKNOWN;
        else if (!own && !is_next && is_with_save(draft, stamp, size))
            save_set_add(&draft->set, file->text, stamp, file->value);
        save_set_sort(&draft->set);
    }
}

static bool has_news(const struct save_set *set, const struct save_set *last)
{
    for (size_t i = 0; i < set->stamps.count; i++) {
        const struct row *before = table_find(&last->stamps, set->stamps.rows[i].text);
        if (!before || before->value != set->stamps.rows[i].value)
            return true;
    }
    return false;
}

/* Then the scan is out of date, and what is left must not take the last save's place. */
static bool has_lost_a_file(const struct draft *draft)
{
    for (size_t i = 0; i < draft->best->file_count; i++) {
        const char *path = draft->best->files[i];
        if (table_find(&draft->saves->last.stamps, path) && !table_find(&draft->set.stamps, path))
            return true;
    }
    return false;
}

static enum save_news put_together(struct saves *saves, struct draft *draft, bool ended)
{
    const struct survey_checkpoint *best = draft->best;
    sightings_each(draft->dir, note_written, draft);
    table_sort(&draft->renamed);
    table_sort(&draft->neighbours);
    for (size_t i = 0; i < best->file_count; i++)
        add_own(draft, best->files[i]);
    save_set_sort(&draft->set);
    const struct save_set *last = &saves->last;
    draft->came_again = save_set_newest(&draft->set) > save_set_newest(last);
    for (size_t i = 0; i < last->stamps.count && is_beside(last->name, best->name); i++) {
        if (last->habits.rows[i].value != HABIT_LEAVES)
            add_usual(draft, &last->stamps.rows[i], (enum habit)last->habits.rows[i].value);
    }
    add_neighbours(draft);
    if (has_lost_a_file(draft) || !has_news(&draft->set, &saves->last))
        return SAVE_NONE;
    bool is_next =
        draft->has_rewritten || (is_numbered(best) && strcmp(best->name, saves->last.name) != 0);
    bool is_sure = draft->awaits_close;
    for (size_t i = 0; i < draft->awaited.count; i++)
        is_sure |= habit_is_sure(draft->awaited.rows[i].value);
    if (is_next && draft->awaited.count > 0 && !ended &&
        is_patient(saves, is_sure ? PARTIAL_PATIENCE : UNSURE_PATIENCE))
        return is_sure ? SAVE_PARTIAL : SAVE_UNSURE;
    settle_awaited(draft, is_next);
    return SAVE_COMPLETE;
}

enum save_news saves_follow(struct saves *saves, const char *dir,
                            const struct survey_checkpoint *best, bool ended)
{
    struct draft draft = { .saves = saves, .dir = dir, .best = best };
    enum save_news news = best ? put_together(saves, &draft, ended) : SAVE_NONE;
    if (news == SAVE_COMPLETE) {
        save_set_clear(&saves->last);
        text_copy(draft.set.name, sizeof draft.set.name, best->name);
        text_copy(draft.set.family, sizeof draft.set.family, best->family);
        saves->last = draft.set;
    } else {
        save_set_clear(&draft.set);
    }
    if (news != SAVE_PARTIAL && news != SAVE_UNSURE)
        saves->partial_since = 0;
    table_clear(&draft.renamed);
    table_clear(&draft.neighbours);
    table_clear(&draft.awaited);
    return news;
}

struct holding {
    const struct saves *saves;
    const struct survey_checkpoint *newest;
};

static bool is_held(void *context, const char *name, const struct sighting *file)
{
    const struct holding *holding = context;
    const struct survey_checkpoint *newest = holding->newest;
    for (size_t i = 0; file->held && newest && i < newest->file_count; i++) {
        if (!strcmp(name, newest->files[i]))
            return true;
    }
    const struct row *usual = file->held ? table_find(&holding->saves->last.habits, name) : NULL;
    return usual && habit_is_sure(usual->value);
}

bool saves_are_held(const struct saves *saves, const char *dir,
                    const struct survey_checkpoint *newest)
{
    return sightings_each(dir, is_held, &(struct holding){ saves, newest });
}
