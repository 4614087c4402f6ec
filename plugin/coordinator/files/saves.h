/* Which files make up another program's save, and whether all of them have been written. */
#ifndef COORDINATOR_FILES_SAVES_H
#define COORDINATOR_FILES_SAVES_H

#include "survey/survey.h"
#include "survey/table.h"
#include "util/clock.h"

/* What the next save is expected to do to a file. The numbers are stored. */
enum habit {
    HABIT_LEAVES = 0,     /* it writes another name */
    HABIT_REPLACES = 1,   /* by a rename */
    HABIT_OVERWRITES = 2, /* in place */
    HABIT_UNKNOWN = 3,    /* it came with this save, and may or may not come with each */
    HABIT_TRAILS = 4,     /* likewise, but apart from it, so it is worth a moment's wait */
};

static inline bool habit_is_sure(int64_t habit)
{
    return habit < HABIT_UNKNOWN;
}

/* A zeroed one is none. Both tables have the same paths, sorted, from the program's folder. */
struct save_set {
    char name[PATH_MAX];
    char family[PATH_MAX];
    struct table stamps;
    struct table habits;
    bool is_disowned; /* what came after it was saved by a program that had not loaded it */
};

struct saves {
    struct save_set last; /* that was complete */
    bool is_fresh;        /* it was made in this attempt */
    msec_t partial_since; /* or 0 */
};

enum save_news {
    SAVE_NONE,
    SAVE_PARTIAL, /* some of its usual files are still to come */
    SAVE_UNSURE,  /* or one that came with the save before may */
    SAVE_COMPLETE,
};

/* `best` is the newest whole checkpoint in `dir`, or NULL. With `ended`, nothing more will come. */
enum save_news saves_follow(struct saves *saves, const char *dir,
                            const struct survey_checkpoint *best, bool ended);

/* Whether one of that checkpoint's files, or of the last save's, is open for writing. */
bool saves_are_held(const struct saves *saves, const char *dir,
                    const struct survey_checkpoint *newest);

/* How far apart in time the files of one save may be, with so many bytes to write. */
static inline int64_t saves_together(int64_t bytes)
{
    const int64_t nanos_per_byte = 20; /* of a slow file server */
    return 10 * NANOSECONDS + bytes * nanos_per_byte;
}

/* That of a plain file, or 0. `size` may be NULL. */
int64_t saves_stamp(const char *dir, const char *name, int64_t *size);
int64_t save_set_newest(const struct save_set *set);
int64_t save_set_span(const struct save_set *set); /* from its first file to its last */
int save_set_copy(struct save_set *to, const struct save_set *from);
void save_set_clear(struct save_set *set);

/* A file that is missing, damaged, or of another run gives none. */
void save_set_read(struct save_set *set, int dir, const char *name, const char *run_id);
int save_set_write(const struct save_set *set, int dir, const char *name, const char *run_id);

#endif
