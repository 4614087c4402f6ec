/* Threads that each do slow things one after another, so that those cannot stall the timers. */
#ifndef COORDINATOR_WORKER_H
#define COORDINATOR_WORKER_H

/* A blocked file system must not delay a requeue, nor a blocked log anything at all. */
enum worker {
    WORKER_SLURM,
    WORKER_FILES,
    WORKER_PRUNE,
    WORKER_TRASH,
    WORKER_DIGESTS,
    WORKER_LOG,
    WORKER_STATUS,
    WORKER_SYSLOG,
    WORKER_GPUS,
    WORKER_DATABASE,
    WORKER_RECORD,
    WORKER_NOTIFY,
    WORKER_COUNT
};

typedef void worker_step(void *data);

/* `bell` is an eventfd, rung for each finished task. */
int workers_start(int bell);

/* From any thread. `work` runs in the worker, and then `done`, unless NULL, in the thread that
 * collects. That frees `data`. */
void worker_submit(enum worker worker, worker_step *work, worker_step *done, void *data);
void workers_collect(void);

/* How many tasks are not collected yet. */
unsigned worker_pending(enum worker worker);

#endif
