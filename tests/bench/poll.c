/* Times a poll beside a bare atomic store and load, in turns. Prints a line for each round, with
 * the nanoseconds of each. In a trace, every stretch of polls lies between two getppid calls. */
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "autoresume.h"

#define ROUNDS 101
#define POLLS 1000000

static struct {
    alignas(64) _Atomic int64_t step;
    alignas(64) _Atomic uint32_t request;
} bare;

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_bare(int64_t first)
{
    double start = nanoseconds();
    for (int64_t step = first; step < first + POLLS; step++) {
        atomic_store(&bare.step, step);
        if (atomic_load(&bare.request) != 0)
            abort();
    }
    return (nanoseconds() - start) / POLLS;
}

static double time_polls(autoresume_t *run, int64_t first)
{
    double start = nanoseconds();
    getppid();
    for (int64_t step = first; step < first + POLLS; step++) {
        if (autoresume_poll(run, step) != AUTORESUME_CONTINUE)
            abort();
    }
    getppid();
    return (nanoseconds() - start) / POLLS;
}

int main(void)
{
    autoresume_t *run = autoresume_attach(NULL);
    if (!run || !autoresume_supervised(run)) {
        fprintf(stderr, "poll: %s\n", run ? "run me with --auto-resume" : autoresume_error());
        return EXIT_FAILURE;
    }
    for (int64_t round = 0; round < ROUNDS; round++) {
        double peer = time_bare(round * POLLS);
        printf("round %.4f %.4f\n", time_polls(run, round * POLLS), peer);
    }
    autoresume_detach(run);
    return EXIT_SUCCESS;
}
