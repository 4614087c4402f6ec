/* Puts an agent above a task, as the plugin would have. Runs as the job's user, in the task. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/step.h"
#include "shims/shims.h"
#include "util/files.h"
#include "util/say.h"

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

static void supervise(void)
{
    char *none[OPTION_COUNT] = { NULL };
    char shims[PATH_MAX];
    struct launch launch;
    step_restore_variables(variables_get_own, variables_set_own, NULL);
    launch_begin(&launch, ROLE_STEP, NULL, none);
    step_describe(&launch, variables_get_own, variables_set_own, NULL);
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
