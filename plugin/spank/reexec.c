/* Starts srun again below its agent. Runs as the user.
 *
 * Slurm 26.05's srun has threads before any hook knows the options. A forked child has none of
 * them, and crashes as soon as it needs one. */
#include "spank/reexec.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/invocation.h"
#include "util/say.h"
#include "util/text.h"

/* "PID:CHANNEL". The pid tells it from one that a further allocation's srun has inherited. */
#define VAR_REEXEC "AUTORESUME_AFRESH"

static bool has_threads(void)
{
    struct stat tasks;
    return stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > 3; /* two, and one for each */
}

int reexec_launch_agent(struct launch *launch)
{
    static struct invocation typed;
    char variable[64];
    if (!has_threads())
        return launch_agent(launch);
    invocation_read(&typed, getpid(), VAR_REEXEC);
    int channel = launch_agent(launch);
    if (channel < 0)
        return -1;
    text_format(variable, sizeof variable, VAR_REEXEC "=%d:%d", getpid(), channel);
    if (fcntl(channel, F_SETFD, 0) == 0)
        invocation_run(&typed, variable);
    say("cannot start %s below its agent: %s; give the options to sbatch instead", typed.program,
        strerror(errno));
    _exit(EXIT_FAILURE); /* srun's exit handlers would wait for its threads */
}

int reexec_channel(void)
{
    const char *value = getenv(VAR_REEXEC);
    char *rest = NULL;
    int channel = -1;
    if (value && strtol(value, &rest, 10) == getpid() && *rest == ':')
        channel = (int)strtol(rest + 1, NULL, 10);
    unsetenv(VAR_REEXEC);
    return channel >= 0 && fcntl(channel, F_SETFD, FD_CLOEXEC) == 0 ? channel : -1;
}
