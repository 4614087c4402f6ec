/* Judges files on disk, and remembers the verdicts of those that do not change. */
#ifndef SURVEY_INSPECT_H
#define SURVEY_INSPECT_H

#include <sys/stat.h>

#include "survey/finding.h"
#include "survey/table.h"
#include "util/clock.h"

/* Sums up a file, or the files of a folder. */
struct extent {
    int64_t mtime_ns;
    int64_t bytes;
    bool has_holes;
    uint64_t stamp;      /* changes when any of them does */
    struct table *files; /* gets the shards of an index */
};

/* Zeroed at first. */
struct inspector {
    void *current; /* search trees of verdicts: those used in this scan, and in the one before */
    void *former;
    int64_t questions; /* that inspect_stat may yet put to the file server */
    bool has_turned;
};

/* stat(), of a name from a fresh listing. Once the questions are used up, the answer may be old. */
int inspect_stat(struct inspector *inspector, const char *path, struct stat *status);

/* Ends a scan: forgets the verdicts that it did not use. Called twice, it frees everything. */
void inspect_turn(struct inspector *inspector);

/* Judges the regular file at `path`, and the files that it refers to if it is an index. Those are
 * added to `referred`, unless that is NULL because the caller judges the whole folder. */
void inspect_file(struct inspector *inspector, const char *path, const struct stat *status,
                  struct finding *finding, struct extent *referred);

/* Between scans: see survey_read_anew_at. */
int64_t inspect_read_anew_at(const struct inspector *inspector, const char *path);

/* Folds the finding of a folder's member into the folder's. */
void inspect_merge(struct finding *whole, const char *name, const struct finding *part);

void inspect_add(struct extent *extent, const struct stat *status);
#endif
