/* Starts our programs. Runs as the user. */
#include "launch/starter.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "config/site.h"
#include "launch/launch.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

void launch_add(struct launch *launch, const char *name, const char *value)
{
    if (!value)
        return;
    if (launch->count + 1 >= COUNT_OF(launch->variables) ||
        asprintf(&launch->variables[launch->count++], "%s=%s", name, value) < 0)
        abort();
}

void launch_add_number(struct launch *launch, const char *name, long number)
{
    char text[32];
    text_format(text, sizeof text, "%ld", number);
    launch_add(launch, name, text);
}

void launch_begin(struct launch *launch, const char *role, const char *site_file,
                  char *const given[OPTION_COUNT])
{
    static const char *const inherited[] = { "SLURM_CONF", "SLURM_CONF_SERVER", "TZ" };
    *launch = (struct launch){ 0 };
    launch_add(launch, LAUNCH_ROLE, role);
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    launch_add(launch, LAUNCH_HOST, host);
    launch_add(launch, SITE_VARIABLE, site_file);
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        launch_add(launch, inherited[i], getenv(inherited[i]));
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!given[id])
            continue;
        char name[64];
        text_format(name, sizeof name, OPTION_VARIABLE "%s", option_rows[id].name);
        /* One byte past the limit is enough to be refused for, and cannot make the exec fail. */
        char value[VALUE_MAX + 1];
        text_copy(value, sizeof value, given[id]);
        launch_add(launch, name, value);
    }
}

void launch_free(struct launch *launch)
{
    while (launch->count > 0)
        free(launch->variables[--launch->count]);
}

int launch_find_from(const char *self, const char *relative, const char *name, char path[PATH_MAX])
{
    char folder[PATH_MAX];
    if (self && realpath(self, folder)) {
        *strrchr(folder, '/') = '\0';
        if (text_format(path, PATH_MAX, "%s/%s/%s", folder, relative, name) == 0 &&
            access(path, X_OK) == 0)
            return 0;
    }
    if (files_join(path, PROGRAMS_DIR, name) == 0 && access(path, X_OK) == 0)
        return 0;
    say("cannot run %s: %s; ask your admin to install all of autoresume on this machine", path,
        strerror(errno));
    return -1;
}

int launch_preflight(struct launch *launch, char *output, size_t size)
{
    char path[PATH_MAX];
    int ends[2];
    if (launch_find_program(PROGRAM_PREFLIGHT, path) < 0)
        return EXIT_FAILURE;
    /* A caller that ignores SIGCHLD would leave us no status to wait for. */
    struct sigaction before;
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
    pid_t child = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child < 0) {
        say("cannot start %s: %s", path, strerror(errno));
        return EXIT_FAILURE;
    }
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execve(path, (char *[]){ path, NULL }, launch->variables);
        say("cannot run %s: %s", path, strerror(errno));
        _exit(EXIT_FAILURE);
    }
    close(ends[1]);
    int status = -1;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0)); /* what it prints fits in the pipe */
    sigaction(SIGCHLD, &before, NULL);
    ssize_t length = read(ends[0], output, size - 1);
    output[length > 0 ? length : 0] = '\0';
    close(ends[0]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILURE;
}

static void become_agent(struct launch *launch, char *path, pid_t child, int channel)
{
    launch_add_number(launch, LAUNCH_CHILD, child);
    launch_add_number(launch, LAUNCH_CHANNEL, channel);
    if (fcntl(channel, F_SETFD, 0) == 0)
        execve(path, (char *[]){ path, NULL }, launch->variables);
    say("cannot run %s: %s", path, strerror(errno));
    kill(child, SIGKILL);
    _exit(EXIT_FAILURE);
}

int launch_agent(struct launch *launch)
{
    char path[PATH_MAX];
    int ends[2] = { -1, -1 };
    if (launch_find_program(PROGRAM_AGENT, path) < 0)
        return -1;

    /* Blocked across the fork and the exec, so that the agent misses none. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ? -1 : fork();
    if (child > 0)
        become_agent(launch, path, child, ends[0]);
    files_close(ends[0]);
    if (child < 0) {
        say("cannot start the agent: %s", strerror(errno));
        files_close(ends[1]);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return child < 0 ? -1 : ends[1];
}

int launch_receive(int channel, variables_setter *set, void *context)
{
    FILE *file = fdopen(channel, "r");
    char *entry = NULL;
    size_t size = 0;
    ssize_t length = -1;
    while (file && (length = getdelim(&entry, &size, '\0', file)) > 1) {
        char *equals = strchr(entry, '=');
        if (equals)
            *equals = '\0';
        set(context, entry, equals ? equals + 1 : NULL);
    }
    free(entry);
    if (file)
        fclose(file);
    return length == 1 ? 0 : -1;
}

void launch_name_task(variables_setter *set, void *context)
{
    char pid[16];
    text_format(pid, sizeof pid, "%d", getpid());
    set(context, "SLURM_TASK_PID", pid);
}
