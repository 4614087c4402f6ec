/* Stays above Slurm's srun, to hold its end as the plugin would. Runs as the job's user. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "launch/step_end.h"
#include "shims/shims.h"

/* In a group of its own, srun gets each signal once, from us. */
static _Noreturn void become_srun(char **command, const sigset_t *mask, pid_t parent)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent)
        _exit(EXIT_FAILURE);
    sigprocmask(SIG_SETMASK, mask, NULL);
    execute(command);
}

void stay_above(char **command)
{
    sigset_t all;
    sigset_t before;
    pid_t parent = getpid();
    /* With a terminal srun must be in the foreground, and its user sees what happens. */
    if (open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK) >= 0)
        execute(command);
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = fork();
    if (child <= 0)
        become_srun(command, &before, child == 0 ? parent : getppid());

    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(&all, NULL);
        if (number > 0 && number != SIGCHLD)
            kill(child, number);
    }
    step_end_await(status != 0);
    exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
