/* Runs a program for a limited time. Runs as whoever calls it. */
#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/files.h"

#define LINE_MOST 4096
#define LEAVING_PATIENCE (5 * SECOND)

int child_start(struct child *child, struct spawn spawn)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    spawn.output = ends[1];
    spawn.errors = spawn.errors < 0 ? ends[1] : spawn.errors;
    *child = (struct child){ spawn_clean(&spawn), spawn.own_group, ends[0] };
    files_close(ends[1]);
    if (child->pid < 0)
        files_close(ends[0]);
    return child->pid < 0 ? -1 : 0;
}

ssize_t child_read(const struct child *child, char *data, size_t size, msec_t deadline)
{
    errno = ETIMEDOUT;
    int ready = poll(&(struct pollfd){ child->output, POLLIN, 0 }, 1, clock_timeout(deadline));
    return ready > 0 ? read(child->output, data, size) : -1;
}

int child_end(const struct child *child, msec_t deadline)
{
    int error = errno;
    int status = -1;
    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        if (clock_now() >= deadline)
            kill(child->own_group ? -child->pid : child->pid, SIGKILL);
        clock_sleep(2);
    }
    close(child->output);
    errno = error;
    return status;
}

struct output {
    struct child child;
    child_reader *reader; /* NULL once it needs no more */
    void *context;
    size_t length;
    char line[LINE_MOST];
};

static void take(struct output *output, char byte)
{
    if (byte != '\n') {
        if (output->length < sizeof output->line - 1)
            output->line[output->length++] = byte;
        return;
    }
    output->line[output->length] = '\0';
    output->length = 0;
    if (output->reader && output->reader(output->context, output->line))
        output->reader = NULL;
}

/* Returns whether the output ended in time. */
static bool read_until(struct output *output, msec_t end)
{
    while (clock_now() < end) {
        char data[LINE_MOST];
        ssize_t count = child_read(&output->child, data, sizeof data, end);
        if (count == 0)
            return true;
        for (ssize_t i = 0; i < count; i++)
            take(output, data[i]);
        /* A step whose process is stuck in the driver does not end, although it has answered. */
        if (!output->reader)
            end = clock_earlier(end, clock_now() + LEAVING_PATIENCE);
    }
    return false;
}

int child_run(char *const arguments[], char *const variables[], msec_t patience,
              child_reader *reader, void *context)
{
    struct output output = { .reader = reader, .context = context };
    struct spawn spawn = { .arguments = arguments, .variables = variables, .errors = -1 };
    if (child_start(&output.child, spawn) < 0)
        return -1;
    if (!read_until(&output, clock_now() + patience)) {
        output.reader = NULL;
        kill(output.child.pid, SIGTERM); /* on which srun ends its step */
        read_until(&output, clock_now() + SECOND);
    }
    child_end(&output.child, 0);
    return 0;
}
