/* What an attempt was started from: its command, its script and its code. Each attempt leaves that
 * in the user's private part of the folder, as JOB.ATTEMPT.json. */
#ifndef STORE_ORIGIN_H
#define STORE_ORIGIN_H

#include <limits.h>
#include <stdint.h>

#include "store/types.h"

#define ORIGIN_WORDS_MAX 16384

/* Copies of the newest record, and of the newest that has a commit. */
#define ORIGIN_LAST "last.json"
#define ORIGIN_LAST_CODE "last-code.json"

struct code {
    char commit[65];     /* or empty, if it is not known */
    int64_t uncommitted; /* a hash of the changes to tracked files; 0 if there are none */
};

struct origin {
    int64_t job;
    int64_t attempt;
    char cluster[128];
    char dir[PATH_MAX];
    char work_dir[PATH_MAX];
    char pattern[PATH_MAX]; /* the --ckpt-dir that gives a later job `dir` */
    char from[PATH_MAX];    /* latest, none or absolute; empty if it was not given */
    int64_t task;           /* in its array, or -1 */
    int64_t throttle;       /* how many of that array's tasks may run at once, or 0 */
    bool by_sbatch;         /* which had our options */
    /* As the LAUNCH_TYPED_ variables have them. With no `start`, the command is not known. */
    char start[ORIGIN_WORDS_MAX];
    char options[ORIGIN_WORDS_MAX];
    char script[PATH_MAX];
    char arguments[ORIGIN_WORDS_MAX];
    char variables[ORIGIN_WORDS_MAX];
    int64_t script_hash; /* of the text that Slurm has; or 0 */
    char go_on[STATUS_COMMAND_MAX];
    struct code code;
};

/* `part` is from private.h. */

struct origin_name {
    char text[NAME_MAX + 32];
};

struct origin_name origin_name(int64_t job, int64_t attempt);

/* Of the copy of its script. */
struct origin_name origin_script_name(const struct origin *origin);

int origin_write(int part, const char *name, const struct origin *origin);

/* Fails as private_read does, with EBADMSG if it is damaged, or ENOTSUP if a later release's. */
int origin_read(int part, const char *name, struct origin *origin);

/* The same, for the last attempt of a job that has left one. */
int origin_read_job(int part, int64_t job, struct origin *origin);

#endif
