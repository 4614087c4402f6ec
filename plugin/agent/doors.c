/* An abstract socket belongs to one network. So for a rank whose container has a network of its
 * own, the agent listens there too, under the same name. Runs as the job's user. */
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/edge.h"
#include "util/files.h"

/* In a child, since there is no way back. Joining the user namespace that owns a network, which is
 * the user's own, gives the right to join that. */
static _Noreturn void make_socket(pid_t pid, int parent)
{
    int network = open(process_path(pid, "ns/net").text, O_RDONLY | O_CLOEXEC);
    setns(ioctl(network, NS_GET_USERNS), CLONE_NEWUSER);
    int fd = setns(network, CLONE_NEWNET) < 0 ? -1 : local_socket();
    _exit(fd < 0 || local_send(parent, &(struct message){ .type = MSG_DONE }, fd) < 0);
}

static int socket_beside(pid_t pid)
{
    static struct packet packet;
    int ends[2];
    int fd = -1;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    pid_t child = fork();
    if (child == 0)
        make_socket(pid, ends[1]);
    close(ends[1]);
    int result = local_receive(ends[0], &packet, &fd);
    close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return result < 0 ? -1 : fd;
}

/* A second ring from one network finds the name taken. The oldest door makes room, and opens again
 * for whoever rings. */
void doors_open(struct host *host, pid_t pid)
{
    static size_t opened;
    int fd = local_listen_as(socket_beside(pid), host->socket);
    if (fd < 0)
        return;
    int *door = &host->listeners[1 + opened++ % (LISTENERS_MAX - 1)];
    files_close(*door);
    *door = fd;
}
