/* Sees which files are opened and written on this node. It may block on a file server, so it needs
 * a thread of its own. */
#ifndef PROCESS_OBSERVER_H
#define PROCESS_OBSERVER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

/* inotify does not tell who acts, so only the last two are known to be the job's doing. */
enum touch {
    TOUCH_OPENED = 'o',
    TOUCH_READ = 'r', /* these two once for each opening */
    TOUCH_CHANGED = 'c',
    TOUCH_WRITTEN = 'w', /* and closed */
    TOUCH_MOVED_FROM = 'f',
    TOUCH_MOVED_TO = 't', /* follows the one before */
    TOUCH_MADE = 'm',     /* outside the folders */
    TOUCH_NAMED = 'n',    /* the same, in a folder that a command line of the job names */
    TOUCH_HELD = 'h',     /* a process of the job has it open for writing */
};

/* It fits the text of one message. Each entry is a touch's letter, a time in microseconds by the
 * wall clock, a space, an absolute path and a NUL. */
struct touches {
    char data[16384];
    size_t length;
    bool lists_held; /* those that were held before, and are not listed, are so no more */
    bool has_gap;    /* the kernel has dropped some, at any time */
    bool is_last;    /* too much happens to keep up with, or the kernel has refused */
};

struct observer_plan {
    const char *dir;              /* the run's folder. All paths are absolute */
    const char *offer;            /* the checkpoint that the program must find; or empty */
    const char *first[2];         /* what must be watched, however much else there is; or empty */
    const char *around[2];        /* where the program may save instead; likewise */
    void (*ready)(void *context); /* the folders are being watched */
    void (*tell)(void *context, const struct touches *touches);
    void *context;
    int stop_fd;                /* it returns once this can be read */
    const atomic_bool *settled; /* there is no need to look around any more */
    const atomic_bool *resting; /* for now the job has ranks, which tell of their saves */
    int bell;                   /* an eventfd that is rung when that changes; or -1 */
};

/* It is about the processes below this one. */
void observer_run(const struct observer_plan *plan);

#endif
