/* After a crash or a hang: whether a GPU is at fault. Its node then counts as a dead one does. */
#include "coordinator/core/parts.h"
#include "gpu/result.h"

/* Long enough for a step to start, and for a hung device to be found out. */
#define PATIENCE (GPU_PROBE_PATIENCE + 30 * SECOND)
#define WORTHWHILE (5 * SECOND)
#define ANSWER_TIME (2 * SECOND)
#define FAULTS_MAX 3

bool gpus_are_checked(struct attempt *a)
{
    struct gpu_check *check = &a->gpus;
    if (check->done || a->plan->gpus == 0 || job_is_ending(a))
        return true;
    if (check->until)
        return check->done = due(a, check->until);
    msec_t length = clock_earlier(PATIENCE, a->deadline.last_call - a->now - ANSWER_TIME);
    check->done = length < WORTHWHILE;
    if (check->done) {
        tell(a, "there is no time left to check the job's GPUs");
        return true;
    }
    check->until = a->now + length + ANSWER_TIME;
    emit(a, (struct action){ .type = ACTION_CHECK_GPUS, .text = a->exclude, .length = length });
    return due(a, check->until);
}

void gpus_event(struct attempt *a, const struct event *event)
{
    struct folder *root = a->folders[0];
    if (!a->gpus.until || a->gpus.done)
        return;
    a->gpus.done = true;
    if (!*event->text || a->verdict != VERDICT_NONE)
        return;
    record(a, root, "gpu", -1, event->text);
    /* A driver that fails the check everywhere must not send a bug round the whole cluster. */
    if (root->memory.gpu_faults >= FAULTS_MAX) {
        tell(a,
             "%d failures in a row were laid on GPUs, with no progress; this one counts as the "
             "program's own",
             FAULTS_MAX);
        return;
    }
    root->memory.gpu_faults++;
    folder_remember(a, root);
    a->gpus.blamed = true;
    blame_add_all(a->exclude, event->text);
}
