/* Starts a child for each owner, and passes on what it prints. Runs as root, and takes nothing from
 * a child but its exit status and printable lines. */
#include "cli/lookup/as_user.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/become.h"
#include "cli/base/command.h"
#include "cli/base/interrupt.h"
#include "cli/base/vector.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define LOOK_EVERY_MS 200
#define CHUNK 16384
#define LONGEST_LINE ((size_t)64 << 20)

struct stream {
    int fd;
    FILE *to;
    char *text; /* the start of a line */
    size_t used;
};

struct child {
    pid_t pid; /* 0 once it is gone */
    uid_t uid;
    struct stream streams[2];
};

/* Only whole lines go out, so that those of several children do not mix. */
static void relay(struct stream *stream)
{
    char *text = stream->used < LONGEST_LINE ? realloc(stream->text, stream->used + CHUNK) : NULL;
    ssize_t got = text ? read(stream->fd, text + stream->used, CHUNK) : 0;
    stream->text = text ? text : stream->text;
    if (got == 0 || (got < 0 && errno != EINTR)) {
        close(stream->fd);
        free(stream->text);
        *stream = (struct stream){ .fd = -1 };
    }
    if (got <= 0)
        return;
    char *line = text;
    char *end = text + stream->used + got;
    for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
        *stop = '\0';
        text_make_printable(line);
        fprintf(stream->to, "%s\n", line);
        fflush(stream->to);
    }
    stream->used = (size_t)(end - line);
    memmove(text, line, stream->used);
}

static _Noreturn void work_as_user(const struct share *share, const struct user_task *task, int out,
                                   int errors)
{
    int status = STATUS_TROUBLE;
    if (become_user(share->uid, share->gid, out, errors) < 0)
        say("cannot become user %u: %s", share->uid, strerror(errno));
    else
        status = task->work(&share->arguments);
    fflush(stdout);
    _exit(status);
}

static int start(struct child *child, const struct share *share, const struct user_task *task)
{
    int out[2] = { -1, -1 };
    int errors[2] = { -1, -1 };
    fflush(stdout);
    pid_t pid = pipe2(out, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid == 0)
        work_as_user(share, task, out[1], errors[1]);
    if (pid < 0)
        say("cannot start a process for user %u: %s", share->uid, strerror(errno));
    files_close(out[1]);
    files_close(errors[1]);
    *child = (struct child){
        .pid = pid < 0 ? 0 : pid,
        .uid = share->uid,
        .streams = { { .fd = out[0], .to = stdout }, { .fd = errors[0], .to = stderr } },
    };
    return pid < 0 ? STATUS_TROUBLE : STATUS_OK;
}

/* Its user can stop or kill it. One that hangs in a file system may not even die, so root does not
 * wait for what it kills. */
static int check_on(struct child *child, bool give_up)
{
    int status = 0;
    if (!child->pid || (waitpid(child->pid, &status, WNOHANG | WUNTRACED) == 0 && !give_up))
        return STATUS_OK;
    if (!give_up && WIFEXITED(status)) {
        child->pid = 0;
        return WEXITSTATUS(status);
    }
    if (waitpid(child->pid, NULL, WNOHANG) == 0)
        kill(child->pid, SIGKILL);
    child->pid = 0;
    if (!interrupt_count())
        say("the process for user %u's runs %s; they may be as they were", child->uid,
            give_up ? "did not end in time" : "was stopped or killed");
    return STATUS_TROUBLE;
}

/* Returns whether there was anything. */
static bool relay_all(struct child *children, size_t count, struct pollfd *waits, int timeout)
{
    bool any_open = false;
    for (size_t i = 0; i < 2 * count; i++) {
        waits[i] = (struct pollfd){ .fd = children[i / 2].streams[i % 2].fd, .events = POLLIN };
        any_open |= waits[i].fd >= 0;
    }
    if (poll(waits, 2 * count, any_open ? timeout : timeout > 0) <= 0)
        return false;
    for (size_t i = 0; i < 2 * count; i++)
        if (waits[i].revents)
            relay(&children[i / 2].streams[i % 2]);
    return true;
}

static int attend(struct child *children, size_t count, struct pollfd *waits, msec_t patience)
{
    int status = STATUS_OK;
    msec_t deadline = patience ? clock_now() + patience : NEVER;
    for (bool any = true, told = false; any;) {
        relay_all(children, count, waits, LOOK_EVERY_MS);
        bool give_up = interrupt_count() > 1 || clock_now() > deadline;
        bool tell = interrupt_count() > 0 && !told;
        told |= tell;
        any = false;
        for (size_t i = 0; i < count; i++) {
            if (tell && children[i].pid)
                kill(children[i].pid, SIGTERM);
            status = status_worse(status, check_on(&children[i], give_up));
            any |= children[i].pid != 0;
        }
    }
    while (relay_all(children, count, waits, 0)) {
    }
    for (size_t i = 0; i < 2 * count; i++) {
        files_close(children[i / 2].streams[i % 2].fd);
        free(children[i / 2].streams[i % 2].text);
    }
    return status;
}

int as_user_run(const struct share *shares, size_t count, const struct user_task *task)
{
    size_t at_once = task->together && count ? count : 1;
    struct child *children = vector_make(at_once, sizeof *children);
    struct pollfd *waits = vector_make(2 * at_once, sizeof *waits);
    int status = STATUS_OK;
    signal(SIGCHLD, SIG_DFL);
    for (size_t next = 0; next < count && !interrupt_count();) {
        for (size_t i = 0; i < at_once; i++)
            status = status_worse(status, start(&children[i], &shares[next++], task));
        status = status_worse(status, attend(children, at_once, waits, task->patience));
    }
    free(children);
    free(waits);
    return status;
}
