/* A thread that does slow things one after another. Runs as the job's user. */
#include "coordinator/worker.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

static void push(struct task_queue *queue, struct task *task)
{
    task->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = task;
    queue->last = task;
}

static struct task *pop(struct task_queue *queue)
{
    struct task *task = queue->first;
    if (task)
        queue->first = task->next;
    return task;
}

static void *serve(void *context)
{
    struct worker *worker = context;
    pthread_mutex_lock(&worker->lock);
    for (;;) {
        struct task *task = pop(&worker->waiting);
        if (!task) {
            pthread_cond_wait(&worker->wanted, &worker->lock);
            continue;
        }
        pthread_mutex_unlock(&worker->lock);
        task->work(task);
        pthread_mutex_lock(&worker->lock);
        push(&worker->finished, task);
        eventfd_write(worker->bell, 1);
    }
    return NULL;
}

int worker_start(struct worker *worker, int bell)
{
    pthread_t thread;
    *worker = (struct worker){ .bell = bell };
    pthread_mutex_init(&worker->lock, NULL);
    pthread_cond_init(&worker->wanted, NULL);
    errno = pthread_create(&thread, NULL, serve, worker);
    return errno ? -1 : 0;
}

void worker_submit(struct worker *worker, struct task *task)
{
    pthread_mutex_lock(&worker->lock);
    push(&worker->waiting, task);
    worker->pending++;
    pthread_cond_signal(&worker->wanted);
    pthread_mutex_unlock(&worker->lock);
}

void worker_collect(struct worker *worker)
{
    for (;;) {
        pthread_mutex_lock(&worker->lock);
        struct task *task = pop(&worker->finished);
        worker->pending -= task != NULL;
        pthread_mutex_unlock(&worker->lock);
        if (!task)
            return;
        if (task->done)
            task->done(task);
        free(task);
    }
}

unsigned worker_pending(struct worker *worker)
{
    pthread_mutex_lock(&worker->lock);
    unsigned pending = worker->pending;
    pthread_mutex_unlock(&worker->lock);
    return pending;
}
