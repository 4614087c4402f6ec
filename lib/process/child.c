/* Runs the probe, or the srun that runs it. Runs as the user. */
#include "process/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "process/spawn.h"
#include "util/files.h"

#define LINE_MOST 4096
#define LEAVING_PATIENCE (5 * SECOND)

struct output {
    int fd;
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
        if (poll(&(struct pollfd){ output->fd, POLLIN, 0 }, 1, clock_timeout(end)) <= 0)
            continue;
        ssize_t count = TEMP_FAILURE_RETRY(read(output->fd, data, sizeof data));
        if (count <= 0)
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
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    pid_t child = spawn_clean(&(struct spawn){
        .arguments = arguments, .variables = variables, .output = ends[1], .errors = ends[1] });
    files_close(ends[1]);
    struct output output = { .fd = ends[0], .reader = reader, .context = context };
    if (child > 0 && !read_until(&output, clock_now() + patience)) {
        output.reader = NULL;
        kill(child, SIGTERM); /* on which srun ends its step */
        read_until(&output, clock_now() + SECOND);
    }
    files_close(ends[0]);
    if (child < 0)
        return -1;
    if (waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    }
    return 0;
}
