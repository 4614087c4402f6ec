/* Starts a free-standing srun again, as its user typed it, to ask for a further allocation; or
 * likewise `autoresume run`, outside any job. Runs as the user, on the machine where that runs. */
#include <errno.h>
#include <string.h>

#include "agent/agent.h"
#include "launch/launch.h"
#include "process/invocation.h"
#include "util/say.h"
#include "util/text.h"

static struct invocation typed;

void rerun_prepare(pid_t command)
{
    invocation_read(&typed, command, VAR_RERUN);
}

void rerun_now(struct agent *agent, const char *ticket)
{
    char variable[128];
    sigset_t none;
    bool local = agent->role == AS_LOCAL;
    if ((!agent->child_ended && !local) || !typed.arguments.at)
        return;
    if (warden_has_cancelled()) {
        say("interrupted, so not starting it after all; autoresume status, given the run's folder, "
            "says how to go on");
        return;
    }
    text_format(variable, sizeof variable, VAR_RERUN "=%s%s%s", ticket, local ? ":" : "",
                launch_value(LAUNCH_CLAIM));
    uplink_close(agent); /* frees the ticket */
    if (local)
        warden_clear(agent);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    invocation_run(&typed, variable);
    say("cannot run %s again: %s; autoresume status, given the run's folder, says how to go on",
        typed.program, strerror(errno));
}
