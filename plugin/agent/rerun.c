/* Starts a free-standing srun again, as its user typed it, to ask for a further allocation; or
 * likewise a standalone run. Runs as the user, on the machine where that runs. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/edge.h"
#include "launch/launch.h"
#include "util/say.h"
#include "util/text.h"

#define DEATH_PATIENCE (30 * SECOND)

int rerun_open_record(struct host *host)
{
    /* A coordinator may outlive us by a moment. */
    fcntl(launch_number(LAUNCH_CLAIM, -1), F_SETFD, FD_CLOEXEC);
    host->record = standalone_open_record();
    if (host->record)
        standalone_start(&host->agent, host->record->end, STANDALONE_KILL_WAIT);
    return host->record ? 0 : -1;
}

void host_cancel(struct host *host)
{
    host->record->cancelled = true;
}

void rerun_prepare(struct host *host)
{
    invocation_read(&host->typed, host->agent.setup.child, VAR_RERUN);
}

bool host_can_rerun(struct host *host)
{
    return host->typed.arguments.at != NULL;
}

/* The next attempt needs the memory, the GPUs and the ports of this one. */
static void clear_machine(struct host *host)
{
    host_kill_leftovers(host);
    msec_t end = clock_now() + DEATH_PATIENCE;
    while (host_signal_all(host, SIGKILL) > 0 && clock_now() < end)
        clock_sleep(SECOND / 50);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    fcntl(launch_number(LAUNCH_RECORD, -1), F_SETFD, FD_CLOEXEC);
    fcntl(launch_number(LAUNCH_CLAIM, -1), F_SETFD, 0);
}

void host_rerun(struct host *host, const char *ticket)
{
    char variable[128];
    sigset_t none;
    text_format(variable, sizeof variable, VAR_RERUN "=%s%s%s", ticket, host->record ? ":" : "",
                launch_value(LAUNCH_CLAIM));
    if (host->record)
        clear_machine(host);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    invocation_run(&host->typed, variable);
    say("cannot run %s again: %s; autoresume status, given the run's folder, says how to go on",
        host->typed.program, strerror(errno));
}
