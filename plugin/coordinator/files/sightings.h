/* What the agents have seen of the job's files. Any thread may call. */
#ifndef COORDINATOR_FILES_SIGHTINGS_H
#define COORDINATOR_FILES_SIGHTINGS_H

#include <stdbool.h>

#include "protocol/message.h"
#include "util/clock.h"

#define WRITES_OF_A_SAVE 2 /* a file that is written more often than that is a log */

/* One file, as one agent has seen it. Times are in microseconds by this node's wall clock, and
 * are late by as much as the agent's quickest word took to come; 0 is never. */
struct sighting {
    char *path;
    uint32_t agent;
    msec_t written_at; /* when we heard of that last, by clock_now */
    int64_t lag;       /* what has been added to the times by the agent's own clock */
    int64_t first_open;
    int64_t first_read;
    int64_t write_began; /* under this name, or one that it had before */
    char *became;        /* its new path, if it was renamed before any write; or NULL */
    int writes;
    bool renamed; /* into place, at its last write */
    bool held;    /* open for writing */
    bool is_jobs; /* it is known to be this job's doing */
};

/* Takes all that agents say; NULL when one is lost. Returns whether a save may have moved on. */
bool sightings_take(uint32_t agent, const struct message *message);

/* Whether an opening would have been seen, on the nodes that tell at all. */
bool sightings_are_complete(void);
/* True once, after an agent has given up. */
bool sightings_have_ended(void);

/* Visits those below `dir`, with their paths from there, until a visit returns true. "" has all. A
 * visit must not call here, nor wait for a file. */
typedef bool sightings_visitor(void *context, const char *name, const struct sighting *sighting);
bool sightings_each(const char *dir, sightings_visitor *visit, void *context);

/* Forgets those below `dir`, but for what is held, and a write that was heard of at `before` or
 * later. */
void sightings_forget(const char *dir, msec_t before);

#endif
