/* A thread that does slow things one after another, so that they cannot stall the timers. */
#ifndef COORDINATOR_WORKER_H
#define COORDINATOR_WORKER_H

#include <pthread.h>
#include <stdbool.h>

/* The first member of a caller's own struct, which comes from malloc. */
struct task {
    struct task *next;
    void (*work)(struct task *task); /* in the worker */
    void (*done)(struct task *task); /* in the thread that calls worker_collect; may be NULL */
};

struct task_queue {
    struct task *first;
    struct task *last;
};

struct worker {
    pthread_mutex_t lock;
    pthread_cond_t wanted;
    struct task_queue waiting;
    struct task_queue finished;
    unsigned pending;
    int bell; /* an eventfd, rung for each finished task */
};

int worker_start(struct worker *worker, int bell);

/* From any thread. The task is freed once it has been collected. */
void worker_submit(struct worker *worker, struct task *task);
void worker_collect(struct worker *worker);

/* How many tasks are not collected yet. */
unsigned worker_pending(struct worker *worker);

#endif
