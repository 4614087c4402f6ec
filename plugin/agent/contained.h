/* A program in a container, and the paths by which it would save in vain. */
#ifndef AGENT_CONTAINED_H
#define AGENT_CONTAINED_H

#include <limits.h>

#include "agent/core/host.h"

struct contained {
    struct contained *next; /* for the caller */
    struct process_id id;
    int64_t fingerprint;
    char name[PROGRAM_NAME_MAX];
    char dir[PATH_MAX]; /* the run's folder, or its stage's */
    bool lacks_dir;     /* it can write there by no path */
    bool hides_dir;     /* the folder's full path leads into the container's own files */
    bool is_told_way;   /* its command line has a path that does lead to the folder */

    /* Paths that name the folder for us, and lead into the container's own files; or empty. */
    char relative[PATH_MAX]; /* from the job's working directory */
    char word[PATH_MAX];     /* of its command line */
};

/* `dir` serves if the program's variables name none. Returns what the caller frees, or NULL if the
 * program cannot be looked into. */
struct contained *contained_study(const struct process *process, const char *dir);

/* The path by which it has written in vain since a time, as files_stamp counts; or NULL. */
const char *contained_find_writes(const struct contained *program, int64_t since);

#endif
