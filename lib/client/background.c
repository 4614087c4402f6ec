/* A save whose writer is another thread. Runs in the user's program.
 *
 * While it is open, that thread has the socket and the reply to itself: the coordinator holds no
 * vote during a save, so the training thread touches only the page. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/quick.h"
#include "client/run.h"

bool background_is_open(const autoresume_t *run)
{
    return atomic_load(&run->background.state) == BACKGROUND_OPEN;
}

void background_end(autoresume_t *run, int result)
{
    struct background *background = &run->background;
    background->result = result;
    background->error = errno;
    background->fault = *run_fault();
    /* After this store the handle may be freed; waking an address needs no memory behind it. */
    atomic_store(&background->state, BACKGROUND_ENDED);
    syscall(SYS_futex, &background->state, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

void background_collect(autoresume_t *run, bool wait)
{
    struct background *background = &run->background;
    while (wait && background_is_open(run))
        syscall(SYS_futex, &background->state, FUTEX_WAIT, BACKGROUND_OPEN, NULL, NULL, 0);
    if (atomic_load(&background->state) != BACKGROUND_ENDED)
        return;
    if (background->result >= 0)
        run_take_committed(run);
    atomic_store(&background->state, BACKGROUND_NONE);
}

int autoresume_wait(autoresume_t *run)
{
    struct background *background = &run->background;
    background_collect(run, true);
    int result = background->result;
    background->result = AUTORESUME_CONTINUE;
    return result < 0 ? fault_set(run_fault(), background->error, "%s", background->fault.text)
                      : result;
}

int autoresume_handoff_waits(const autoresume_t *run)
{
    return run->stands_still;
}

int autoresume_handoff(autoresume_t *run)
{
    return autoresume_handoff_waits(run) ? autoresume_wait(run) : AUTORESUME_CONTINUE;
}
