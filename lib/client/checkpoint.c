/* A rank's side of a save. Runs in the user's program. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "client/run.h"
#include "util/files.h"
#include "util/text.h"

static int check_begin(const autoresume_t *run, int64_t step, unsigned flags)
{
    struct fault *fault = run_fault();
    if (run->inert)
        return fault_set(fault, EPERM,
                         "this process is a child of rank %d, and not a rank; save from the "
                         "process that attached first",
                         run->rank);
    if (run->state == RUN_SAVING || run->state == RUN_SAVING_ALONE)
        return fault_set(fault, EINVAL,
                         "the checkpoint of step %" PRId64
                         " is still open; commit or abort it first",
                         run->saving);
    if (step < 0)
        return fault_set(fault, EINVAL, "step %" PRId64 " is negative; count from 0", step);
    if (flags & ~AUTORESUME_KEEP)
        return fault_set(fault, EINVAL, "unknown flags %#x; pass 0 or AUTORESUME_KEEP", flags);
    if (run->state == RUN_ASKED && step != run->saving)
        return fault_set(fault, EINVAL,
                         "step %" PRId64 " was asked for, not %" PRId64
                         "; give the checkpoint the step that you gave the poll",
                         run->saving, step);
    return 0;
}

static int begin_alone(autoresume_t *run, const char *adopt)
{
    run->state = RUN_TRAINING;
    if (solo_begin(run->solo, run->saving, adopt, run->folder, run_fault()) < 0)
        return -1;
    run->state = RUN_SAVING_ALONE;
    return 0;
}

const char *autoresume_begin(autoresume_t *run, int64_t step, unsigned flags)
{
    if (check_begin(run, step, flags) < 0)
        return NULL;
    if (run->state != RUN_ASKED)
        run->reason = REASON_NONE;
    run->saving = step;

    int reply = run_call(run, &(struct message){ .type = MSG_BEGIN, .step = step, .a = flags });
    if (reply == MSG_ALONE)
        return begin_alone(run, NULL) < 0 ? NULL : run->folder;
    run->state = reply == MSG_FOLDER ? RUN_SAVING : RUN_TRAINING;
    if (reply != MSG_FOLDER)
        return NULL;
    text_copy(run->folder, sizeof run->folder, message_field(&run->reply.message, 0));
    return run->folder;
}

/* The coordinator syncs each file, but only this node can write out what this node has cached. */
static int flush_node(autoresume_t *run)
{
    int fd = open(run->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int error = fd < 0 || syncfs(fd) < 0 ? errno : 0;
    files_close(fd);
    return run_call(run, &(struct message){ .type = MSG_FLUSHED, .a = error });
}

static void remember(autoresume_t *run, const char *path)
{
    text_copy(run->latest, sizeof run->latest, path);
    run->latest_step = run->saving;
}

static int commit_alone(autoresume_t *run)
{
    char path[PATH_MAX];
    run->state = RUN_TRAINING;
    if (solo_commit(run->solo, path, run_fault()) < 0)
        return -1;
    remember(run, path);
    return AUTORESUME_CONTINUE;
}

int autoresume_commit(autoresume_t *run)
{
    if (run->state == RUN_SAVING_ALONE)
        return commit_alone(run);
    if (run->state != RUN_SAVING)
        return fault_set(run_fault(), EINVAL, "no checkpoint is open; begin one first");

    int reply = run_call(run, &(struct message){ .type = MSG_COMMIT });
    while (reply == MSG_FLUSH)
        reply = flush_node(run);
    if (reply == MSG_ALONE) {
        char filled[PATH_MAX];
        text_copy(filled, sizeof filled, run->folder);
        return begin_alone(run, filled) < 0 ? -1 : commit_alone(run);
    }
    run->state = RUN_TRAINING;
    if (reply != MSG_COMMITTED)
        return -1;
    remember(run, message_field(&run->reply.message, 0));
    return run->reply.message.a ? AUTORESUME_STOP : AUTORESUME_CONTINUE;
}

void autoresume_abort(autoresume_t *run, const char *why)
{
    char text[FAULT_MAX / 2];
    text_copy(text, sizeof text, why && *why ? why : "it gave no reason");
    struct message message = { .type = MSG_ABORT };
    message_set_text(&message, text);
    if (run->state == RUN_SAVING_ALONE)
        solo_abort(run->solo, text);
    else if (run->state != RUN_TRAINING)
        run_tell(run, &message);
    run->state = RUN_TRAINING;
}
