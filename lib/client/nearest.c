/* Finds the agent above this process. Runs in the user's program.
 *
 * The mpiexec of MPICH and Intel MPI, and horovodrun, give every rank the variables of the batch
 * script, whose agent is on another host. Their proxy on this host still has the right name. */
#include "client/nearest.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "protocol/local.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/proc.h"

int nearest_connect(const char *name)
{
    int fd = local_connect(name);
    if (fd >= 0 || errno != ECONNREFUSED)
        return fd;
    struct process above = { .parent_pid = getppid() };
    while (fd < 0 && above.parent_pid > 1 && process_read(above.parent_pid, &above) == 0) {
        char theirs[LOCAL_NAME_MAX];
        if (process_variable(above.id.pid, VAR_SOCKET, theirs, sizeof theirs))
            fd = local_connect(theirs);
    }
    errno = ECONNREFUSED;
    return fd;
}

void nearest_give_up(void)
{
    static struct packet reply;
    const char *name = getenv(VAR_SOCKET);
    int fd = name ? nearest_connect(name) : -1;
    if (fd >= 0)
        local_call(fd, &(struct message){ .type = MSG_GIVE_UP }, &reply, NULL);
    files_close(fd);
}
