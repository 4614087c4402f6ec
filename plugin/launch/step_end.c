/* Holds an srun at its end. Runs as the job's user. */
#include "launch/step_end.h"

#include <stdlib.h>

#include "protocol/local.h"
#include "protocol/variables.h"
#include "util/files.h"

static void ask(const struct message *request)
{
    static struct packet reply;
    const char *socket = getenv(VAR_SOCKET);
    int fd = socket && *socket ? local_connect(socket) : -1;
    if (fd >= 0)
        local_call(fd, request, &reply, NULL);
    files_close(fd);
}

void step_end_await(bool failed)
{
    ask(&(struct message){ .type = MSG_STEP_ENDED, .a = failed });
}

void step_end_give_up(void)
{
    ask(&(struct message){ .type = MSG_GIVE_UP, .a = 1 });
}
