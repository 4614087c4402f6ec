/* Threads that each do slow things one after another. Runs as the job's user. */
#include "coordinator/worker.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

struct task {
    STAILQ_ENTRY(task) in_queue;
    worker_step *work;
    worker_step *done;
    void *data;
};

STAILQ_HEAD(queue, task);

static struct thread {
    pthread_cond_t wanted;
    struct queue waiting;
    struct queue finished;
    atomic_uint pending;
    int bell;
} threads[WORKER_COUNT];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for the queues */

static struct task *pop(struct queue *queue)
{
    struct task *task = STAILQ_FIRST(queue);
    if (task)
        STAILQ_REMOVE_HEAD(queue, in_queue);
    return task;
}

static void *serve(void *context)
{
    struct thread *thread = context;
    pthread_mutex_lock(&lock);
    for (;;) {
        struct task *task;
        while (!(task = pop(&thread->waiting)))
            pthread_cond_wait(&thread->wanted, &lock);
        pthread_mutex_unlock(&lock);
        task->work(task->data);
        pthread_mutex_lock(&lock);
        STAILQ_INSERT_TAIL(&thread->finished, task, in_queue);
        eventfd_write(thread->bell, 1);
    }
    return NULL;
}

int workers_start(int bell)
{
    for (struct thread *thread = threads; thread < threads + WORKER_COUNT; thread++) {
        pthread_t id;
        thread->bell = bell;
        STAILQ_INIT(&thread->waiting);
        STAILQ_INIT(&thread->finished);
        pthread_cond_init(&thread->wanted, NULL);
        errno = pthread_create(&id, NULL, serve, thread);
        if (errno)
            return -1;
    }
    return 0;
}

void worker_submit(enum worker worker, worker_step *work, worker_step *done, void *data)
{
    struct task *task = malloc(sizeof *task);
    if (!task) /* the lead agent starts another coordinator */
        abort();
    *task = (struct task){ .work = work, .done = done, .data = data };
    threads[worker].pending++;
    pthread_mutex_lock(&lock);
    STAILQ_INSERT_TAIL(&threads[worker].waiting, task, in_queue);
    pthread_cond_signal(&threads[worker].wanted);
    pthread_mutex_unlock(&lock);
}

static struct task *take_finished(struct thread *thread)
{
    pthread_mutex_lock(&lock);
    struct task *task = pop(&thread->finished);
    pthread_mutex_unlock(&lock);
    return task;
}

void workers_collect(void)
{
    for (struct thread *thread = threads; thread < threads + WORKER_COUNT; thread++) {
        for (struct task *task; (task = take_finished(thread));) {
            thread->pending--;
            if (task->done)
                task->done(task->data);
            free(task->data);
            free(task);
        }
    }
}

unsigned worker_pending(enum worker worker)
{
    return threads[worker].pending;
}
