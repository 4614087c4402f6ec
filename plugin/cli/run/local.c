/* `autoresume run` outside any job. Its agent comes back here, by exec, for each further attempt.
 * Runs as the user. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/run/run.h"
#include "launch/launch.h"
#include "launch/standalone.h"
#include "shims/shims.h"
#include "util/text.h"

struct identity {
    uint32_t job;
    int claim;
};

static bool read_ticket(struct identity *identity)
{
    char ticket[64];
    int64_t fields[4];
    char *rest = ticket;
    text_copy(ticket, sizeof ticket, launch_value(VAR_RERUN));
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (text_to_number(strsep(&rest, ":"), INT32_MAX, &fields[i]) < 0)
            return false;
    }
    *identity = (struct identity){ (uint32_t)fields[1], (int)fields[3] };
    return fcntl(identity->claim, F_GETFD) >= 0 && standalone_is_running(identity->job);
}

/* There are no steps to carry anything to, and an srun must not take itself for one of ours. */
static void set_variable(void *context, const char *name, const char *value)
{
    variables_set_own(context, name, text_starts_with(name, VAR_CARRIER) ? NULL : value);
}

static int check(struct run *run, const char *name, bool again)
{
    bool starts_job = !strcmp(name, "srun") || !strcmp(name, "sbatch") || !strcmp(name, "salloc");
    if (!starts_job)
        return lead_check(run, name, again);
    return COMPLAIN(STATUS_USAGE,
                    "this is not inside a job, so what %s starts would be out of our reach. Submit "
                    "a batch script that ends in: exec autoresume run [OPTION]... -- srun COMMAND",
                    name);
}

int run_locally(struct run *run)
{
    const char *name = basename(run->command[0]);
    struct identity identity;
    bool again = read_ticket(&identity);
    int status = check(run, name, again);
    if (status != STATUS_OK)
        return status;
    if (!again)
        identity.claim = standalone_claim(&identity.job);
    int record = identity.claim < 0 ? -1 : standalone_make_record(run->limit);
    if (record < 0)
        return COMPLAIN(STATUS_TROUBLE, "cannot start the run: %s", strerror(errno));

    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    struct launch launch;
    lead_begin(&launch, run, ROLE_LOCAL);
    launch_add_number(&launch, LAUNCH_JOB, identity.job);
    launch_add_number(&launch, LAUNCH_CLAIM, identity.claim);
    launch_add_number(&launch, LAUNCH_RECORD, record);
    launch_add(&launch, LAUNCH_NAME, name);
    launch_add(&launch, LAUNCH_NODE, host);
    launch_add(&launch, VAR_RERUN, again ? getenv(VAR_RERUN) : NULL);
    launch_add(&launch, "PATH", getenv("PATH")); /* for squeue */
    pid_t agent = getpid();
    lead_start(&launch, set_variable);

    close(identity.claim);
    close(record);
    unsetenv(VAR_RERUN);
    /* With the agent the claim on the folder ends, so the command must not write on. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != agent)
        _exit(STATUS_TROUBLE);
    execute(run->command);
}
