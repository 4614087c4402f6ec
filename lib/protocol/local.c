/* The socket between an agent and its clients. */
#include "protocol/local.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/files.h"
#include "util/text.h"

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
};

socklen_t local_address(struct sockaddr_un *address, const char *name)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    text_copy(address->sun_path + 1, sizeof address->sun_path - 1, name);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address->sun_path + 1));
}

static int give_up(int fd)
{
    files_close(fd);
    return -1;
}

static int check_peer(int fd, pid_t *pid)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return give_up(fd);
    if (peer.uid != geteuid()) {
        errno = EPERM;
        return give_up(fd);
    }
    *pid = peer.pid;
    return fd;
}

int local_socket(void)
{
    return socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int local_listen_as(int fd, const char *name)
{
    struct sockaddr_un address;
    socklen_t size = local_address(&address, name);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0)
        return give_up(fd);
    return fd;
}

int local_listen(char name[LOCAL_NAME_MAX])
{
    char tag[25];
    if (text_random(tag, sizeof tag) < 0)
        return -1;
    text_format(name, LOCAL_NAME_MAX, "autoresume-%s", tag);
    return local_listen_as(local_socket(), name);
}

int local_accept(int listener, pid_t *peer)
{
    int fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    return fd < 0 ? -1 : check_peer(fd, peer);
}

int local_connect(const char *name)
{
    struct sockaddr_un address;
    socklen_t size = local_address(&address, name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    while (connect(fd, (struct sockaddr *)&address, size) < 0) {
        if (errno != EINTR)
            return give_up(fd);
    }
    pid_t peer;
    return check_peer(fd, &peer);
}

int local_send(int fd, const struct message *message, int pass)
{
    char data[MESSAGE_MAX];
    struct iovec part = { data, message_encode(message, data) };
    struct msghdr whole = { .msg_iov = &part, .msg_iovlen = 1 };
    union control control = { .room = { 0 } };
    if (pass >= 0) {
        control.header.cmsg_len = CMSG_LEN(sizeof pass);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), &pass, sizeof pass);
        whole.msg_control = &control;
        whole.msg_controllen = sizeof control;
    }
    while (sendmsg(fd, &whole, MSG_NOSIGNAL) < 0) {
        if (errno != EINTR)
            return -1;
    }
    return 0;
}

int local_receive(int fd, struct packet *packet, int *passed)
{
    struct iovec part = { packet->data, sizeof packet->data };
    struct msghdr whole = { .msg_iov = &part, .msg_iovlen = 1 };
    union control control = { .room = { 0 } };
    /* Given no room for descriptors, the kernel closes any that were sent. */
    if (passed) {
        *passed = -1;
        whole.msg_control = &control;
        whole.msg_controllen = sizeof control;
    }
    ssize_t size;
    while ((size = recvmsg(fd, &whole, MSG_CMSG_CLOEXEC)) < 0) {
        if (errno != EINTR)
            return -1;
    }
    if (passed && whole.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(passed, CMSG_DATA(&control.header), sizeof *passed);

    bool is_complete = size > 0 && !(whole.msg_flags & MSG_TRUNC);
    if (is_complete && message_decode(&packet->message, packet->data, (size_t)size) == size)
        return 0;
    errno = size == 0 ? ECONNRESET : EPROTO;
    return give_up(passed ? *passed : -1);
}

int local_call(int fd, const struct message *request, struct packet *reply, int *passed)
{
    return local_send(fd, request, -1) < 0 ? -1 : local_receive(fd, reply, passed);
}
