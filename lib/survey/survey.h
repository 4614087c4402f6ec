/* Finds and judges the checkpoints that other programs wrote under a run's folder. It only reads.
 * Runs as the job's user. One thread at a time may use a survey. docs/unchanged-programs.md has the
 * rules.
 *
 * What the accessors return is valid until the next survey_scan or survey_destroy. */
#ifndef SURVEY_SURVEY_H
#define SURVEY_SURVEY_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"
#include "util/fault.h"

#define SURVEY_PATTERN_MAX 1024 /* with the terminator */

struct survey;

enum survey_verdict {
    SURVEY_WHOLE,
    SURVEY_TORN,
    SURVEY_CANNOT_TELL,
};

struct survey_checkpoint {
    const char *path;   /* the survey's folder, a slash, and `name` */
    const char *name;   /* relative to the survey's folder */
    const char *family; /* `name` with # for numbers and * for dates; shorter than PATH_MAX */
    const char *layout; /* "torch", "huggingface", ... */
    int64_t step;       /* -1 if the name does not tell; comparable only within a family */
    int64_t mtime_ns;   /* since the epoch; of a folder, its newest file's */
    int64_t bytes;
    bool has_holes; /* a file takes less room than its length, as also where it is compressed */
    enum survey_verdict verdict;
    bool usable;        /* a job could resume from it: test this, not the verdict */
    const char *reason; /* why it is not whole, not usable, or suspect; else empty */
    bool lesser;        /* best, averaged or exported: a last resort, not written by every save */

    /* Every regular file of this save, even if it is torn, relative to the survey's folder. */
    const char *const *files;
    size_t file_count;
};

struct survey_marker {
    char path[PATH_MAX];
    int64_t mtime_ns;
};

/* Checks the text of a --ckpt-pattern. Touches no file. */
int survey_check_pattern(const char *pattern, struct fault *fault);

/* `pattern` is --ckpt-pattern; `family` is that of the checkpoint which the run last resumed from.
 * Either may be NULL or empty. Touches no file. */
struct survey *survey_create(const char *dir, const char *pattern, const char *family,
                             struct fault *fault);

/* Takes NULL. */
void survey_destroy(struct survey *survey);

/* `name` is the checkpoint, or one of its files, that a job of ours last saw being written. It is
 * relative, and may be NULL or empty. From the next scan on, nothing older is offered while it or a
 * newer one is usable. If it is torn or gone, only its family and what holds the same state stand
 * in for it; where there is no such thing, nothing is usable. */
void survey_prefer(struct survey *survey, const char *name);

/* For so long an NFS client may retry a write that was refused, and so move the file's time on. */
#define SURVEY_RETRY_NANOS (120 * NANOSECONDS)

/* There was no room for a save with that time. From the next scan on, a checkpoint that has holes
 * is torn if its time is that, or later by no more than the retries. */
int survey_add_misfit(struct survey *survey, int64_t mtime_ns);

/* Looks at the folder again; only files that changed are read. A missing folder is empty. After a
 * failure the survey is empty, and may be scanned again.
 *
 * A checkpoint whose format cannot prove it complete is not usable in a scan that sees it appear or
 * change. A survey's first scan takes all to be at rest. */
int survey_scan(struct survey *survey, struct fault *fault);

/* Every candidate, newest first: by number within a family, by time between families. */
size_t survey_count(const struct survey *survey);
const struct survey_checkpoint *survey_at(const struct survey *survey, size_t index);

/* The one to resume from, or NULL. */
const struct survey_checkpoint *survey_offer(const struct survey *survey);

/* Lines for the job's log, without our prefix: each newer checkpoint that was skipped, a suspect
 * folder, competing families, and what could not be searched. */
size_t survey_note_count(const struct survey *survey);
const char *survey_note(const struct survey *survey, size_t index);

/* The newest *.finished file, or NULL. */
const struct survey_marker *survey_finished(const struct survey *survey);

/* Does a save seem to be under way? True while an incomplete checkpoint or a temporary file has
 * changed since the scan before, or was modified in the last 30 seconds. */
bool survey_writing(const struct survey *survey);

/* When a scan after the first began to read the file `name`, having found it new or changed; by
 * clock_wall_micros. NEVER if none has. */
int64_t survey_read_anew_at(const struct survey *survey, const char *name);

/* "whole", "torn" or "cannot tell". */
const char *survey_verdict_name(enum survey_verdict verdict);

#endif
