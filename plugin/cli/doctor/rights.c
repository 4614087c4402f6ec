/* Gives up root before the doctor looks at anything. Jobs see the installation as their users do,
 * and a folder's files are a user's data, which root must not open. */
#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/become.h"
#include "cli/base/command.h"
#include "cli/doctor/doctor.h"
#include "util/files.h"
#include "util/text.h"

static _Noreturn void end_as(pid_t child)
{
    int status = 0;
    pid_t ended = TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    _exit(ended == child && WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_TROUBLE);
}

/* Its output may stay root's terminal: the user cannot trace this process, and the commands that it
 * starts write to pipes. */
static int become_with_gpus(uid_t uid, gid_t gid)
{
    static const char *const kept[] = { "CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS",
                                        "SLURM_STEP_GPUS" };
    char *values[COUNT_OF(kept)];
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        const char *value = getenv(kept[i]);
        values[i] = value ? strdup(value) : NULL;
    }
    int result = become_user(uid, gid, STDOUT_FILENO, STDERR_FILENO);
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        if (result == 0 && values[i])
            result = setenv(kept[i], values[i], 1);
        free(values[i]);
    }
    return result;
}

/* Where the user cannot enter root's folder, a relative name must not come to mean another file. */
static void go_back(struct exam *exam, const char *here)
{
    static char dir[PATH_MAX];
    static char file[PATH_MAX];
    if (chdir(here) == 0)
        return;
    if (exam->dir && !strchr("/~", *exam->dir) && files_join(dir, here, exam->dir) == 0)
        exam->dir = dir;
    if (exam->file && *exam->file != '/' && files_join(file, here, exam->file) == 0)
        exam->file = file;
}

int rights_drop(struct exam *exam, const char *user)
{
    char here[PATH_MAX];
    const struct passwd *entry = getpwnam(user);
    if (!entry || entry->pw_uid == 0)
        return COMPLAIN(STATUS_USAGE, "%.80s is no ordinary user here; name one with --user=NAME",
                        user);
    if (!getcwd(here, sizeof here))
        text_copy(here, sizeof here, "/");
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child > 0)
        end_as(child);
    if (child < 0 || become_with_gpus(entry->pw_uid, entry->pw_gid) < 0)
        return COMPLAIN(errno == EINVAL ? STATUS_USAGE : STATUS_TROUBLE, "cannot become %.80s: %s",
                        user, strerror(errno));
    go_back(exam, here);
    return STATUS_OK;
}
