/* Starts the `autoresume run` that a check watches, and ends all that it leaves. Runs as the user.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/vector.h"
#include "cli/check/check.h"
#include "launch/launch.h"
#include "process/tree.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/text.h"

#define DEATH_PATIENCE (30 * SECOND)

/* Neither we nor the program may find the job around us: Lightning, for one, would requeue it. */
static void forget_job(void)
{
    for (const char *const *name = variables_carried; *name; name++)
        variables_export(variables_set_own, NULL, *name, NULL);
    unsetenv(VAR_RERUN);
    for (size_t i = 0; environ[i];) {
        char name[256];
        const char *setting = environ[i];
        text_format(name, sizeof name, "%.*s", (int)strcspn(setting, "="), setting);
        if (text_starts_with(name, "SLURM_") && !text_starts_with(name, "SLURM_CONF"))
            unsetenv(name);
        i += environ[i] == setting;
    }
}

static char *option(const char *name, const char *value)
{
    char *word;
    return vector_need(asprintf(&word, "--%s=%s", name, value) < 0 ? NULL : word);
}

static _Noreturn void become_run(const struct check *check, char *self)
{
    const char *given[OPTION_COUNT];
    memcpy(given, check->given, sizeof given);
    given[OPTION_DIR] = given[OPTION_DIR] ? given[OPTION_DIR] : check->dir;
    given[OPTION_KEEP] = "all";
    given[OPTION_ON] = "timeout"; /* a crash is a finding */
    given[OPTION_MAX] = "1";
    given[OPTION_NOTIFY] = "off"; /* its user is watching */
    given[OPTION_FILL] = NULL;    /* there is no queue */

    VECTOR(char *) words = { 0 };
    VECTOR_ADD(words, self);
    VECTOR_ADD(words, (char *)"run");
    for (enum option_id id = OPTION_DIR; id < OPTION_COUNT; id++) {
        if (given[id])
            VECTOR_ADD(words, option(option_rows[id].name, given[id]));
    }
    if (check->site_file)
        VECTOR_ADD(words, option("site-file", check->site_file));
    VECTOR_ADD(words, (char *)"--");
    for (char **word = check->command; *word; word++)
        VECTOR_ADD(words, *word);
    VECTOR_ADD(words, NULL);
    forget_job();
    execv(self, words.at);
    _exit(COMPLAIN(STATUS_TROUBLE, "cannot run %s: %s", self, strerror(errno)));
}

pid_t runner_start(const struct check *check)
{
    char self[PATH_MAX];
    int input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    int log = open(check->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool is_ready = input >= 0 && log >= 0 && realpath("/proc/self/exe", self) &&
                    prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    signal(SIGCHLD, SIG_DFL);
    pid_t pid = is_ready ? fork() : -1;
    if (pid == 0) {
        setsid(); /* Ctrl-C is for us alone */
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        dup2(input, STDIN_FILENO);
        dup2(log, STDOUT_FILENO);
        dup2(log, STDERR_FILENO);
        become_run(check, self);
    }
    files_close(input);
    files_close(log);
    return pid;
}

/* Not SIGTERM, on which a program may save once more, and in the wrong place. */
void runner_end_all(void)
{
    msec_t end = clock_now() + DEATH_PATIENCE;
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped > 0)
            continue;
        if (clock_now() >= end) {
            say("some of the program's processes have not ended on SIGKILL");
            return;
        }
        struct tree tree;
        tree_read(&tree, 0);
        for (size_t i = 0; i < tree.count; i++)
            kill(tree.at[i].id.pid, SIGKILL);
        free(tree.at);
        clock_sleep(SECOND / 50);
    }
}
