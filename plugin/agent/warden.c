/* Outside any job, does what Slurm would: holds the attempt to its limit, suspends it, cancels it,
 * and clears the machine for the next. Runs as the user. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "launch/launch.h"
#include "launch/standalone.h"
#include "util/say.h"
#include "util/text.h"

#define WIND_DOWN MINUTE /* an end this soon after Ctrl-C is taken to be its doing */
#define DEATH_PATIENCE (30 * SECOND)

static struct laptop_record *record;
static bool timed_out;
static int cancelled_by; /* a signal */
static msec_t kill_at = NEVER;

static void set_flags(const char *descriptor, int flags)
{
    int64_t fd;
    if (text_to_number(launch_value(descriptor), INT32_MAX, &fd) == 0)
        fcntl((int)fd, F_SETFD, flags);
}

int warden_start(void)
{
    set_flags(LAUNCH_CLAIM, FD_CLOEXEC); /* a coordinator may outlive us by a moment */
    record = laptop_open_record();
    return record ? 0 : -1;
}

/* With no coordinator nothing would be saved or started again, so training goes on. */
msec_t warden_wake(const struct agent *agent)
{
    if (!record || agent->channel >= 0 || agent->uplink.state == UPLINK_GONE)
        return NEVER;
    return timed_out ? kill_at : record->end;
}

static size_t kill_all(const struct agent *agent)
{
    struct tree tree;
    life_read_tree(agent, &tree);
    for (size_t i = 0; i < tree.count; i++)
        kill(tree.at[i].id.pid, SIGKILL);
    size_t count = tree.count;
    tree_free(&tree);
    return count;
}

void warden_tick(struct agent *agent)
{
    if (clock_now() < warden_wake(agent))
        return;
    if (!timed_out) {
        timed_out = true;
        kill_at = clock_now() + LAPTOP_KILL_WAIT;
        signals_hold_term(agent, false);
        return;
    }
    kill_at = NEVER;
    if (kill_all(agent) > 0)
        say("the command is still running long after its time limit; killing it");
}

bool warden_has_cut_short(const struct agent *agent)
{
    return timed_out && agent->passed_term && !record->cancelled;
}

bool warden_has_cancelled(void)
{
    return record && record->cancelled;
}

bool warden_awaits_cancel(const struct agent *agent)
{
    return warden_has_cancelled() && !timed_out && agent->uplink.state == UPLINK_UP;
}

static void cancel(struct agent *agent)
{
    record->cancelled = true;
    uplink_send(agent, (struct message){ .type = MSG_WOKEN });
}

/* We stop too, or the user's shell would wait on. So does the attempt's clock. */
void warden_suspend(struct agent *agent, int signal)
{
    pid_t coordinator = agent->uplink.coordinator;
    bool counting = record->end != NEVER && record->end > clock_now();
    if (counting)
        record->held = record->end - clock_now();
    if (coordinator)
        kill(coordinator, SIGSTOP);

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);

    if (counting)
        record->end = clock_now() + record->held;
    record->held = 0;
    if (coordinator)
        kill(coordinator, SIGCONT);
}

/* A program may take Ctrl-C for something other than an end, so that waits for its outcome. */
void warden_interrupt(struct agent *agent, int signal)
{
    if (!record || (signal != SIGTERM && agent->stop.state == PAUSE_NONE && !agent->child_ended))
        return;
    cancelled_by = signal;
    cancel(agent);
}

void warden_note_end(struct agent *agent)
{
    int status = agent->child_status;
    bool interrupted = agent->interrupted_at && clock_now() < agent->interrupted_at + WIND_DOWN;
    if (record && interrupted) /* also with status 0: trainers catch Ctrl-C, and leave quietly */
        cancel(agent);
    /* We end a paused shell with SIGTERM, but the user's loop breaks only on Ctrl-C's signal. */
    if (cancelled_by && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM)
        agent->child_status = cancelled_by;
}

/* The next attempt needs the memory, the GPUs and the ports of this one. */
void warden_clear(struct agent *agent)
{
    life_kill_leftovers(agent);
    for (msec_t end = clock_now() + DEATH_PATIENCE; kill_all(agent) > 0 && clock_now() < end;)
        clock_sleep(SECOND / 50);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    agent->child_ended = true;
    set_flags(LAUNCH_RECORD, FD_CLOEXEC);
    set_flags(LAUNCH_CLAIM, 0);
}
