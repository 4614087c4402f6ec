/* The files of one save of another program's, and the record of them. */
#ifndef COORDINATOR_FILES_SAVE_SET_H
#define COORDINATOR_FILES_SAVE_SET_H

#include <limits.h>
#include <stdbool.h>

#include "survey/table.h"
#include "util/clock.h"

/* What the next save is expected to do to a file. The numbers are stored. */
enum habit {
    HABIT_LEAVES = 0,     /* it writes another name */
    HABIT_REPLACES = 1,   /* by a rename */
    HABIT_OVERWRITES = 2, /* in place */
    HABIT_UNKNOWN = 3,    /* it came with this save, and may or may not come with each */
    HABIT_TRAILS = 4,     /* likewise, and may come after it, so it is worth a moment's wait */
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

/* How far apart in time the files of one save may be, with so many bytes to write. */
static inline int64_t saves_together(int64_t bytes)
{
    const int64_t nanos_per_byte = 20; /* of a slow file server */
    return 10 * NANOSECONDS + bytes * nanos_per_byte;
}

/* That of a plain file, or 0. `size` may be NULL. */
int64_t saves_stamp(const char *dir, const char *name, int64_t *size);
int save_set_add(struct save_set *set, const char *path, int64_t stamp, int64_t habit);
void save_set_sort(struct save_set *set);
int64_t save_set_newest(const struct save_set *set);
int64_t save_set_span(const struct save_set *set); /* from its first file to its last */
int save_set_copy(struct save_set *to, const struct save_set *from);
void save_set_clear(struct save_set *set);

/* A file that is missing, damaged, or of another run gives none. */
void save_set_read(struct save_set *set, int dir, const char *name, const char *run_id);
int save_set_write(const struct save_set *set, int dir, const char *name, const char *run_id);

#endif
