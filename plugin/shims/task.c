/* Puts an agent above a task, as the plugin would have. Runs as the job's user, in the task. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/starter.h"
#include "protocol/contact.h"
#include "shims/shims.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static _Noreturn void fail(const char *program, int error)
{
    char path[PATH_MAX];
    /* execvp says so also for a folder in PATH that this user cannot enter. */
    if (error == EACCES && !strchr(program, '/') &&
        !files_search(getenv("PATH"), program, exists, path))
        error = ENOENT;
    say("cannot run %s: %s", program, strerror(error));
    _exit(error == ENOENT ? 127 : 126);
}

void execute(char **command)
{
    execvp(command[0], command);
    fail(command[0], errno);
}

void task_forget_run(void)
{
    for (const char *const *name = variables_carried; *name; name++)
        variables_export(variables_set_own, NULL, *name, NULL);
    unsetenv(VAR_CONTACT);
    unsetenv(VAR_SCRIPT);
}

static void restore_carried(void)
{
    for (const char *const *name = variables_carried; *name; name++) {
        char carrier[64];
        char value[PATH_MAX];
        text_format(carrier, sizeof carrier, VAR_CARRIER "%s", *name);
        if (getenv(carrier) && text_copy(value, sizeof value, launch_value(carrier)) == 0)
            variables_export(variables_set_own, NULL, *name, value);
    }
}

/* The coordinator is where the job's first srun is, at the address by which this node reaches that.
 */
static void settle_contact(void)
{
    struct contact contact;
    char text[CONTACT_MAX];
    const char *host = getenv("SLURM_LAUNCH_NODE_IPADDR");
    if (host && contact_parse(&contact, getenv(VAR_CONTACT)) == 0 &&
        !strcmp(contact.host, CONTACT_SRUN)) {
        text_copy(contact.host, sizeof contact.host, host);
        contact_format(&contact, text);
        setenv(VAR_CONTACT, text, 1);
    }
}

static void supervise(void)
{
    char *none[OPTION_COUNT] = { NULL };
    char shims[PATH_MAX];
    struct launch launch;
    restore_carried();
    settle_contact();
    launch_begin(&launch, ROLE_STEP, NULL, none);
    launch_add(&launch, VAR_CONTACT, getenv(VAR_CONTACT));
    launch_add(&launch, LAUNCH_NODE, getenv("SLURMD_NODENAME"));
    launch_add(&launch, LAUNCH_RANK, getenv("SLURM_PROCID"));
    launch_add(&launch, LAUNCH_SIZE, getenv("SLURM_STEP_NUM_TASKS"));
    launch_add(&launch, LAUNCH_STEP_LIMIT, getenv(VAR_SHIMMED));
    bool is_task = place_task() == getpid();
    int channel = launch_agent(&launch);
    launch_free(&launch);
    if (channel < 0 || launch_receive(channel, variables_set_own, NULL) < 0)
        _exit(EXIT_FAILURE);
    if (is_task)
        launch_name_task(variables_set_own, NULL);
    unsetenv(VAR_SHIMMED);
    if (getenv("PATH") && shims_find(shims) == 0) /* for an srun that the task starts */
        shims_put_in_path(shims);
}

void task_execute(char **command)
{
    if (!getenv(VAR_CONTACT) || place_has_agent())
        execute(command);
    supervise();
    execvp(command[0], command);
    int error = errno;
    execv(command[0], command); /* Slurm looks in the working directory too */
    fail(command[0], error);
}
