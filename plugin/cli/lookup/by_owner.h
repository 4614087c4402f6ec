/* Does work on runs with their owners' rights, so that root never opens a user's path. */
#ifndef CLI_LOOKUP_BY_OWNER_H
#define CLI_LOOKUP_BY_OWNER_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/base/arguments.h"
#include "slurmtools/queue.h"

struct user_task {
    /* Takes job ids and folders, and returns an exit status. */
    int (*work)(const char *const *names, size_t count, void *context);
    void *context;
    bool together;   /* the owners' shares are done side by side */
    msec_t patience; /* after which a share is given up; 0 for never */
};

/* For an ordinary user this just does the work. For root, a child for each owner becomes that user
 * and does it, and root passes on what the child prints. Returns the worst exit status. */
int by_owner_run(const char *const *names, size_t count, const struct user_task *task);

/* The same for the jobs that hold nodes, of those in `queue`. An ordinary user's task leaves out
 * other users' jobs. */
int by_owner_run_queue(const struct queue *queue, const struct user_task *task);

/* For a command that takes one path or job id. Root leaves the work to a child if that is another
 * user's job, run or checkpoint. */
typedef int by_owner_work(const struct arguments *arguments);
int by_owner_run_one(const struct arguments *arguments, by_owner_work *work);

/* The same, after arguments_read. */
int by_owner_run_command(int argc, char **argv, const char *what, unsigned takes,
                         by_owner_work *work);

#endif
