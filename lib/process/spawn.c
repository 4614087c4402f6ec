/* Starts a program that inherits nothing of ours. Runs as whoever calls it. */
#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <unistd.h>

#include "util/proc.h"

struct closing {
    posix_spawn_file_actions_t *files;
    int error;
};

/* What we inherited ourselves stays open across an exec, and may be a sign that we live: a lock, or
 * the coordinator's watchdog. */
static void close_on_spawn(void *context, int fd)
{
    struct closing *closing = context;
    if (!closing->error && fcntl(fd, F_GETFD) == 0)
        closing->error = posix_spawn_file_actions_addclose(closing->files, fd);
}

/* Returns an error number, as posix_spawn does. */
static int set_files(posix_spawn_file_actions_t *files, const struct spawn *spawn)
{
    int error = posix_spawn_file_actions_adddup2(files, spawn->output, STDOUT_FILENO);
    if (!error)
        error = posix_spawn_file_actions_adddup2(files, spawn->errors, STDERR_FILENO);
    if (!error && spawn->input)
        error = posix_spawn_file_actions_adddup2(files, spawn->input, STDIN_FILENO);
    else if (!error)
        error = posix_spawn_file_actions_addopen(files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    struct closing closing = { files, error };
    return process_each_descriptor(close_on_spawn, &closing) < 0 ? errno : closing.error;
}

static void set_attributes(posix_spawnattr_t *attributes, const struct spawn *spawn)
{
    sigset_t none;
    sigset_t all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(attributes, &none);
    posix_spawnattr_setsigdefault(attributes, &all);
    posix_spawnattr_setflags(attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                             (spawn->own_group ? POSIX_SPAWN_SETPGROUP : 0));
}

pid_t spawn_clean(const struct spawn *spawn)
{
    pid_t pid = -1;
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    set_attributes(&attributes, spawn);
    int error = set_files(&files, spawn);
    if (!error)
        error = posix_spawnp(&pid, spawn->arguments[0], &files, &attributes, spawn->arguments,
                             spawn->variables);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    errno = error;
    return error ? -1 : pid;
}
