/* Which folder each of a user's jobs has: a link named JOB@CLUSTER for each, in
 * HOME/.local/state/autoresume/jobs. It is only an index. A job that could not write there runs all
 * the same, and its folder can be named instead. */
#ifndef STORE_REGISTRY_H
#define STORE_REGISTRY_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"
#include "util/fault.h"

struct registry_entry {
    int64_t job;
    char cluster[128];
    char dir[PATH_MAX];
    msec_t time; /* when its last attempt began */
};

/* Now and then it also forgets the jobs that have made no attempt for 90 days. */
int registry_add(const char *home, const char *cluster, int64_t job, const char *dir,
                 struct fault *fault);

bool registry_has(const char *home, const char *cluster, int64_t job, const char *dir);

/* Newest first. The caller frees `entries`. With no registry there are none. */
int registry_list(const char *home, struct registry_entry **entries, size_t *count,
                  struct fault *fault);

#endif
