/* Holds an srun at its end. Runs as the job's user. */
#include "launch/step_end.h"

#include <stdlib.h>

#include "protocol/local.h"
#include "protocol/variables.h"
#include "util/files.h"

void step_end_await(bool failed)
{
    static struct packet reply;
    const char *socket = getenv(VAR_SOCKET);
    int fd = socket && *socket ? local_connect(socket) : -1;
    if (fd >= 0)
        local_call(fd, &(struct message){ .type = MSG_STEP_ENDED, .a = failed }, &reply, NULL);
    files_close(fd);
}
