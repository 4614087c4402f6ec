/* Finds the agent above this process. Runs in the user's program.
 *
 * The mpiexec of MPICH and Intel MPI, and horovodrun, give every rank the variables of the batch
 * script, whose agent is on another host. Their proxy on this host still has the right name. */
#include "client/nearest.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "protocol/local.h"
#include "protocol/variables.h"
#include "store/base/tree.h"
#include "util/clock.h"
#include "util/files.h"
#include "util/proc.h"

#define AGENT_NAME "autoresume-agen" /* as /proc cuts it */
#define RING_PATIENCE (10 * SECOND)

/* Unlike ns/net, this file can be seen from inside a user namespace. */
static bool has_other_network(pid_t agent)
{
    struct stat ours;
    struct stat its;
    return tree_stat(AT_FDCWD, "/proc/self/net/unix", &ours, 0) == 0 &&
           tree_stat(AT_FDCWD, process_path(agent, "net/unix").text, &its, 0) == 0 &&
           ours.st_ino != its.st_ino;
}

static int ring(pid_t agent, const char *name)
{
    int fd = -1;
    msec_t end = clock_now() + RING_PATIENCE;
    while (fd < 0 && clock_now() < end && sigqueue(agent, LOCAL_RING, (union sigval){ 0 }) == 0) {
        clock_sleep(SECOND / 20);
        fd = local_connect(name);
    }
    return fd;
}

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
        if (fd < 0 && !strcmp(above.name, AGENT_NAME) && has_other_network(above.id.pid))
            fd = ring(above.id.pid, name);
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
