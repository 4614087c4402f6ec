/* What the end of a folder's events.jsonl tells of one job. Every release writes that file. */
#ifndef STORE_LAST_EVENTS_H
#define STORE_LAST_EVENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/clock.h"

struct last_events {
    int64_t job; /* -1 if there is no event */
    char cluster[128];
    int64_t attempt; /* the last that left one */
    msec_t time;     /* of the last event */
    msec_t began;    /* or 0 */
    bool requeued;   /* how that attempt ended, if it has */
    bool ended;
    char ending[256];
    int64_t checkpoint_step; /* of the newest checkpoint, or -1 */
    msec_t checkpoint_time;  /* 0 if there is none */
};

/* Reads the last `size` bytes of the file, or all of it. Returns how many, and 0 if it cannot. */
size_t last_events_tail(const char *dir, char *text, size_t size);

/* With `job` -1, of the job that wrote last. What cannot be read is left out. */
void last_events_read(const char *dir, int64_t job, struct last_events *last);

#endif
