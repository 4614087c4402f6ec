/* The names in a run's folder. They are public: see docs/folder.md. */
#ifndef STORE_BASE_NAMES_H
#define STORE_BASE_NAMES_H

#include <stdint.h>

/* In the run's folder. */
#define NAME_OWN ".autoresume"
#define NAME_LATEST "latest"

/* In a checkpoint. */
#define NAME_MANIFEST ".autoresume.json"
#define NAME_KEEP ".autoresume.keep"

/* The parts of NAME_OWN. */
#define PART_ASIDE "aside"
#define PART_JOBS "jobs"
#define PART_MEETINGS "meetings"
#define PART_OWNER "owner"
#define PART_PRUNING "pruning"
#define PART_READERS "readers"
#define PART_READY "ready"
#define PART_REQUESTS "requests"
#define PART_SAVING "saving"
#define PART_SPARE "spare"
#define PART_TRASH "trash"

struct name {
    char text[96];
};

/* "step-000000120". */
struct name name_of_step(int64_t step);

/* The inverse, or -1 for a name that is not ours. */
int64_t name_to_step(const char *name);

/* `stem`, the time and random digits: a name that nobody else has taken. */
struct name name_unique(const char *stem);

/* What follows the last slash. */
const char *name_last(const char *path);

#endif
