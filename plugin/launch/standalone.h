/* What stands in for Slurm's controller when `autoresume run` is used outside any job: the run's
 * number, whether it lives, and its attempt's record. */
#ifndef LAUNCH_STANDALONE_H
#define LAUNCH_STANDALONE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

/* From the SIGTERM at the limit to the SIGKILL, as Slurm has it by default. */
#define STANDALONE_KILL_WAIT (30 * SECOND)

/* Shared memory that the lead agent writes and its coordinators read. */
struct standalone_record {
    msec_t began;        /* by the wall clock */
    msec_t length;       /* or NEVER */
    _Atomic msec_t end;  /* by the monotonic clock, which stands still in sleep; or NEVER */
    _Atomic msec_t held; /* the time left, while the run is suspended; or 0 */
    _Atomic bool cancelled;
};

/* Returns a descriptor that an exec keeps, or -1. */
int standalone_make_record(msec_t length);

/* Maps the one that LAUNCH_RECORD names. */
struct standalone_record *standalone_open_record(void);

/* A machine's name as a cluster: "local:HOST". */
void standalone_cluster(char *out, size_t size, const char *host);
bool standalone_is_cluster(const char *cluster);
bool standalone_is_here(const char *cluster);

/* Takes a number that no running run has, and that is too high to be mistaken for a Slurm job's.
 * The run lives for as long as the descriptor is open, so a crash leaves nothing behind. An exec
 * keeps it. */
int standalone_claim(uint32_t *job);

/* Knows only of this machine. */
bool standalone_is_running(uint32_t job);

#endif
