/* Turns a child of root into a process of one user's. That user may trace the Slurm commands that
 * it starts, so it keeps nothing of root's: no terminal, descriptor, variable, group or key. */
#include "cli/base/become.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/keyctl.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/proc.h"
#include "util/text.h"

/* What it takes to find Slurm's commands and their cluster, and to show the time. */
static const char *const KEPT[] = { "PATH",           "LD_LIBRARY_PATH",
                                    "SLURM_CONF",     "SLURM_CONF_SERVER",
                                    "SLURM_CLUSTERS", "TZ" };

/* A session of its own has no terminal, so nothing can be typed into root's. */
static int leave_terminal(int out, int errors)
{
    int nothing = open("/dev/null", O_RDONLY);
    if (nothing < 0 || setsid() < 0)
        return -1;
    if (dup2(errors, STDERR_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0 ||
        dup2(nothing, STDIN_FILENO) < 0)
        return -1;
    return process_close_descriptors(-1, -1);
}

static int replace_environment(const char *name, const char *home)
{
    char *values[COUNT_OF(KEPT)];
    for (size_t i = 0; i < COUNT_OF(KEPT); i++) {
        const char *value = getenv(KEPT[i]);
        values[i] = value ? strdup(value) : NULL;
    }
    int result = clearenv() | setenv("HOME", home, 1) | setenv("USER", name, 1);
    for (size_t i = 0; i < COUNT_OF(KEPT); i++) {
        if (values[i])
            result |= setenv(KEPT[i], values[i], 1);
        free(values[i]);
    }
    return result;
}

static int drop_rights(uid_t uid, gid_t gid, const char *name)
{
    if ((*name ? initgroups(name, gid) : setgroups(0, NULL)) < 0 || setresgid(gid, gid, gid) < 0 ||
        setresuid(uid, uid, uid) < 0)
        return -1;
    /* It fails only where there are no keyrings. */
    syscall(SYS_keyctl, KEYCTL_JOIN_SESSION_KEYRING, NULL);
    errno = EPERM;
    return setuid(0) == 0 ? -1 : prctl(PR_SET_DUMPABLE, 0);
}

int become_user(uid_t uid, gid_t gid, int out, int errors)
{
    char name[256];
    char home[PATH_MAX];
    pid_t parent = getppid();
    const struct passwd *user = getpwuid(uid);
    text_copy(name, sizeof name, user ? user->pw_name : "");
    text_copy(home, sizeof home, user ? user->pw_dir : "/");
    umask(022);
    if (leave_terminal(out, errors) < 0)
        return -1;
    if (uid != 0 &&
        (chdir("/") < 0 || replace_environment(name, home) < 0 || drop_rights(uid, gid, name) < 0))
        return -1;
    /* After the change of user, which would clear it. */
    if (prctl(PR_SET_PDEATHSIG, SIGTERM) < 0)
        return -1;
    errno = ESRCH;
    return getppid() == parent ? 0 : -1;
}
