/* Moves the job's logs out of a requeue's way. Runs as the job's user. */
#include "cluster/logs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "launch/launch.h"
#include "util/text.h"

#define PATIENCE_SECONDS 1

static struct {
    const char *path;
    char aside[PATH_MAX];
} logs[2];

static size_t count;
static uint32_t guarded;
static atomic_bool moved;

bool logs_guard(uint32_t job, uint32_t attempt)
{
    const char *paths[] = { launch_value(LAUNCH_OUTPUT), launch_value(LAUNCH_ERRORS) };
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        logs[count].path = paths[i];
        count += *paths[i] &&
                 text_format(logs[count].aside, PATH_MAX, "%s.%" PRIu32, paths[i], attempt) == 0;
    }
    guarded = job;
    return count > 0;
}

/* Where both are one file, the second rename finds nothing. */
static void *rename_logs(void *back)
{
    for (size_t i = 0; i < count; i++)
        (void)rename(back ? logs[i].aside : logs[i].path, back ? logs[i].path : logs[i].aside);
    return NULL;
}

/* In a thread, since a blocked file system must not hold up the requeue. */
static void move(bool aside)
{
    int error = errno;
    pthread_t thread;
    struct timespec until = { .tv_sec = time(NULL) + PATIENCE_SECONDS + 1 };
    bool must_move = count > 0 && atomic_exchange(&moved, aside) != aside;
    if (must_move && pthread_create(&thread, NULL, rename_logs, aside ? NULL : logs) == 0 &&
        pthread_timedjoin_np(thread, NULL, &until) != 0)
        pthread_detach(thread);
    errno = error;
}

void logs_set_aside(uint32_t job)
{
    if (job == guarded)
        move(true);
}

void logs_put_back(void)
{
    move(false);
}
