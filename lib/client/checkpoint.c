/* A rank's side of a save. Runs in the user's program. */
#include <errno.h>
#include <inttypes.h>

#include "client/run.h"
#include "protocol/constants.h"
#include "store/base/durable.h"
#include "util/fresh.h"
#include "util/text.h"

_Static_assert(SAVE_FLAG_KEEP == AUTORESUME_KEEP && SAVE_FLAG_BACKGROUND == AUTORESUME_BACKGROUND,
               "the flags go to the agent as they are");

#define ASKED_PATIENCE (2 * MINUTE)

static int check_begin(const autoresume_t *run, int64_t step, unsigned flags)
{
    struct fault *fault = run_fault();
    if (run->inert)
        return fault_set(fault, EPERM,
                         "this process is a child of rank %d, and not a rank; save from the "
                         "process that attached first",
                         run->rank);
    if (run->state == RUN_SAVING || background_is_open(run))
        return fault_set(fault, EINVAL,
                         "the checkpoint of step %" PRId64
                         " is still open; commit, abort or wait for it first",
                         run->saving);
    if (step < 0)
        return fault_set(fault, EINVAL, "step %" PRId64 " is negative; count from 0", step);
    if (flags & ~(AUTORESUME_KEEP | AUTORESUME_BACKGROUND))
        return fault_set(fault, EINVAL, "unknown flags %#x; see autoresume.h", flags);
    if (run->state == RUN_ASKED && step != run->saving)
        return fault_set(fault, EINVAL,
                         "step %" PRId64 " was asked for, not %" PRId64
                         "; give the checkpoint the step that you gave the poll",
                         run->saving, step);
    return 0;
}

/* With a coordinator's word that all ranks were at this step, one that stays away has kept its
 * coordinator, and has been told that the save failed. */
static int meet_alone(autoresume_t *run, const char *adopt, char folder[PATH_MAX])
{
    solo_set_timeout(run->solo, run->reason ? ASKED_PATIENCE : SOLO_TIMEOUT);
    return solo_begin(run->solo, run->saving, adopt, folder, run_fault());
}

static int get_folder(autoresume_t *run, unsigned flags)
{
    int reply =
        run_call(run, &(struct message){ .type = MSG_BEGIN, .step = run->saving, .a = flags });
    run->saving_alone = reply == MSG_ALONE;
    bool may_train_on =
        run->reason <= REASON_INTERVAL && (run->reply.message.b & AUTORESUME_BACKGROUND);
    run->stands_still = reply == MSG_FOLDER && !may_train_on;
    if (run->saving_alone)
        return meet_alone(run, NULL, run->folder);
    if (reply != MSG_FOLDER)
        return -1;
    fresh_name(AT_FDCWD, message_field(&run->reply.message, 0));
    return text_copy(run->folder, sizeof run->folder, message_field(&run->reply.message, 0));
}

static int fail_as_abandoned(const autoresume_t *run, const char *why)
{
    return fault_set(run_fault(), ECANCELED, "the checkpoint of step %" PRId64 " was abandoned: %s",
                     run->saving, why);
}

/* Inside the save, so that the other ranks hear of it whether or not there is a coordinator. */
static int check_devices(autoresume_t *run)
{
    struct fault fault;
    if (devices_settle(run, &fault) == 0)
        return 0;
    autoresume_abort(run, fault.text);
    char why[FAULT_MAX];
    text_format(why, sizeof why, "rank %d: %s", run->rank, fault.text);
    return fail_as_abandoned(run, why);
}

const char *autoresume_begin(autoresume_t *run, int64_t step, unsigned flags)
{
    if (check_begin(run, step, flags) < 0)
        return NULL;
    background_collect(run, false);
    if (run->state != RUN_ASKED)
        run->reason = REASON_NONE;
    run->saving = step;
    run->state = RUN_TRAINING;
    if (get_folder(run, flags) < 0)
        return NULL;
    run->state = RUN_SAVING;
    if (check_devices(run) < 0) {
        run->stands_still = false;
        return NULL;
    }
    if (flags & AUTORESUME_BACKGROUND) {
        run->state = RUN_TRAINING;
        atomic_store(&run->background.state, BACKGROUND_OPEN);
    }
    return run->folder;
}

/* The coordinator syncs each file, but only this node can write out what this node has cached. */
static int flush_node(autoresume_t *run)
{
    int error = durable_host(run->folder, solo_witness(run->solo)) < 0 ? errno : 0;
    return run_call(run, &(struct message){ .type = MSG_FLUSHED, .a = error });
}

/* If the coordinator has died since the begin, the ranks adopt the folder that it gave them. */
static int commit_alone(autoresume_t *run)
{
    char same[PATH_MAX];
    if (!run->saving_alone && meet_alone(run, run->folder, same) < 0)
        return -1;
    return solo_commit(run->solo, run->committed, run_fault()) < 0 ? -1 : AUTORESUME_CONTINUE;
}

static int commit(autoresume_t *run)
{
    int reply =
        run->saving_alone ? MSG_ALONE : run_call(run, &(struct message){ .type = MSG_COMMIT });
    while (reply == MSG_FLUSH)
        reply = flush_node(run);
    if (reply == MSG_ALONE)
        return commit_alone(run);
    if (reply != MSG_COMMITTED)
        return -1;
    text_copy(run->committed, sizeof run->committed, message_field(&run->reply.message, 0));
    return run->reply.message.a ? AUTORESUME_STOP : AUTORESUME_CONTINUE;
}

int autoresume_commit(autoresume_t *run)
{
    bool background = background_is_open(run);
    if (!background && run->state != RUN_SAVING)
        return fault_set(run_fault(), EINVAL, "no checkpoint is open; begin one first");
    /* A GPU may have failed while its state was copied out. In the background the GPUs are at work
     * on later steps, whose failure would be the best of reasons to keep this checkpoint. */
    if (!background && check_devices(run) < 0)
        return -1;
    int result = commit(run);
    if (result >= 0) /* most likely on another node */
        fresh_name(AT_FDCWD, run->committed);
    if (background) {
        background_end(run, result);
        return result;
    }
    run->state = RUN_TRAINING;
    if (result >= 0)
        run_take_committed(run);
    return result;
}

void autoresume_abort(autoresume_t *run, const char *why)
{
    bool background = background_is_open(run);
    if (!background && run->state == RUN_TRAINING)
        return;
    char text[FAULT_MAX / 2];
    text_copy(text, sizeof text, why && *why ? why : "it gave no reason");
    struct message message = { .type = MSG_ABORT };
    message_set_text(&message, text);
    if (run->saving_alone)
        solo_abort(run->solo, text);
    else
        run_tell(run, &message);
    if (background)
        background_end(run, fail_as_abandoned(run, text));
    else
        run->state = RUN_TRAINING;
}
