/* Taps the calls that change files, through the linker's --wrap: counts them, and can kill the
 * process at one, or fail it. The calls themselves are real. */
#ifndef TESTS_STORE_TAP_H
#define TESTS_STORE_TAP_H

#include <stdatomic.h>
#include <stdbool.h>

struct tap {
    int countdown;    /* if above 0, the call that brings it to 0 is struck */
    int error;        /* what that call fails with; 0 for SIGKILL */
    bool no_links;    /* a stand-in for a file system without links, hard or soft */
    bool no_sync;     /* for tests to which the disk's speed would only add time */
    int syncfs_error; /* as after any file's write error */
    const char
        *bad_file; /* how the name ends of a file that has a write error and cannot be read */
    bool replays;  /* the call that is struck is made twice, as to a file server that has crashed */
    void (*before_rename)(const char *from);
};

/* Over this process and its children. */
struct tally {
    atomic_int fsyncs;
    atomic_int syncfses;
};

extern struct tap tap;
extern struct tally *tally;

void tap_reset(void);

#endif
