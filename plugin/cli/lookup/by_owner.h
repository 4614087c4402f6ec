/* Does work on runs with their owners' rights, so that root never opens a user's path. */
#ifndef CLI_LOOKUP_BY_OWNER_H
#define CLI_LOOKUP_BY_OWNER_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/base/arguments.h"
#include "slurmtools/queue.h"

struct errand {
    /* Takes job ids and folders, and returns an exit status. */
    int (*work)(const char *const *names, size_t count, void *context);
    void *context;
    bool together;   /* the owners' shares are done side by side */
    msec_t patience; /* after which a share is given up; 0 for never */
};

/* For an ordinary user this just does the work. For root, a child for each owner becomes that user
 * and does it, and root passes on what the child prints. Returns the worst exit status. */
int owners_serve(const char *const *names, size_t count, const struct errand *errand);

/* The same for the jobs that hold nodes, of those in `queue`. An ordinary user's errand leaves out
 * other users' jobs. */
int owners_serve_queue(const struct queue *queue, const struct errand *errand);

/* For a command that takes one path or job id. Root leaves the work to a child if that is another
 * user's job, run or checkpoint. */
typedef int owners_work(const struct arguments *arguments);
int owners_serve_one(const struct arguments *arguments, owners_work *work);

#endif
