/* Finds where a program saves, if that is not in the run's folder. */
#ifndef COORDINATOR_FILES_ELSEWHERE_H
#define COORDINATOR_FILES_ELSEWHERE_H

#include <limits.h>
#include <stdbool.h>

struct elsewhere {
    char file[PATH_MAX];
    char folder[PATH_MAX]; /* that holds the checkpoints */
    bool is_jobs;          /* and not just written on one of its nodes */
};

/* A file outside `dir` that was written, and is named as a checkpoint or by `pattern`. */
bool elsewhere_find(const char *dir, const char *pattern, struct elsewhere *found);

/* Marks `home` as one in which the task with the folder `dir` saves. Returns whether no other task
 * has done that. */
bool elsewhere_claim(const char *home, const char *dir);

#endif
