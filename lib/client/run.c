/* A handle's talk with its agent, and what can be asked of it. Runs in the user's program. */
#include "client/run.h"

#include <errno.h>

#include "util/files.h"
#include "util/text.h"

struct fault *run_fault(void)
{
    static _Thread_local struct fault fault;
    return &fault;
}

void run_go_alone(autoresume_t *run)
{
    files_close(atomic_exchange(&run->socket, -1));
}

void run_take_committed(autoresume_t *run)
{
    text_copy(run->latest, sizeof run->latest, run->committed);
    run->latest_step = run->saving;
}

int run_call(autoresume_t *run, const struct message *request)
{
    const struct message *reply = &run->reply.message;
    if (run->socket < 0 || local_call(run->socket, request, &run->reply, NULL) < 0 ||
        reply->type == MSG_ALONE) {
        run_go_alone(run);
        return MSG_ALONE;
    }
    if (reply->type == MSG_REFUSED)
        fault_set(run_fault(), ECANCELED, "%s", message_field(reply, 0));
    return reply->type;
}

void run_tell(autoresume_t *run, const struct message *message)
{
    /* A failure shows at the next call. */
    if (run->socket >= 0)
        local_send(run->socket, message, -1);
}

const char *autoresume_error(void)
{
    return run_fault()->text;
}

const char *autoresume_latest(autoresume_t *run, int64_t *step)
{
    background_collect(run, false);
    if (step)
        *step = *run->latest && run->latest_step > 0 ? run->latest_step : 0;
    return *run->latest ? run->latest : NULL;
}

const char *autoresume_reason(const autoresume_t *run)
{
    return run->state == RUN_TRAINING && !background_is_open(run) ? NULL : reason_name(run->reason);
}

double autoresume_time_left(const autoresume_t *run)
{
    msec_t limit = atomic_load(&run->page->limit);
    if (limit <= 0)
        return -1;
    msec_t left = limit - clock_wall();
    return left > 0 ? (double)left / SECOND : 0;
}

void autoresume_set_total(autoresume_t *run, int64_t total)
{
    atomic_store(&run->page->total, total > 0 ? total : 0);
}

const char *autoresume_dir(const autoresume_t *run)
{
    return run->dir;
}

int autoresume_rank(const autoresume_t *run)
{
    return run->rank;
}

int autoresume_world_size(const autoresume_t *run)
{
    return run->world_size;
}

int autoresume_supervised(const autoresume_t *run)
{
    return run->socket >= 0 && !atomic_load(&run->page->alone);
}

void autoresume_busy_begin(autoresume_t *run)
{
    if (atomic_fetch_add(&run->page->busy, 1) == 0)
        run->busy_since = clock_now();
}

void autoresume_busy_end(autoresume_t *run)
{
    if (atomic_load(&run->page->busy) == 0 || atomic_fetch_sub(&run->page->busy, 1) > 1)
        return;
    msec_t length = clock_now() - run->busy_since;
    if (length >= SECOND)
        run_tell(run, &(struct message){ .type = MSG_BUSY, .step = run->polled, .a = length });
}
