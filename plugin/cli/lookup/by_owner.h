/* Does work on runs with their owners' rights, so that root never opens a user's path. */
#ifndef CLI_LOOKUP_BY_OWNER_H
#define CLI_LOOKUP_BY_OWNER_H

#include "cli/base/arguments.h"
#include "slurmtools/queue.h"

/* Returns an exit status. */
typedef int by_owner_work(const struct arguments *arguments);

struct user_task {
    by_owner_work *work;
    bool together;   /* the owners' shares are done side by side */
    msec_t patience; /* after which a share is given up; 0 for never */
};

/* For an ordinary user this just does the work. For root, a child for each owner becomes that user
 * and does it, and root passes on what the child prints. Returns the worst exit status. */
int by_owner_run(const struct arguments *arguments, const struct user_task *task);

/* Whether the job holds nodes, and is the caller's unless that is root. */
bool by_owner_reaches(const struct queue_job *job);

/* The same as by_owner_run, for the jobs in `queue` that it reaches. */
int by_owner_run_queue(const struct queue *queue, const struct arguments *arguments,
                       const struct user_task *task);

/* For a command that takes one path or job id. Root leaves the work to a child if that is another
 * user's job, run or checkpoint. */
int by_owner_run_one(const struct arguments *arguments, by_owner_work *work);

/* The same, after arguments_read. */
int by_owner_run_command(int argc, char **argv, const char *what, unsigned takes,
                         by_owner_work *work);

#endif
