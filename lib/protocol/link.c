/* Messages over a stream socket, between an agent and the coordinator. Never blocks. */
#include "protocol/link.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "util/files.h"

#define BACKLOG_MAX (8 << 20)
#define READ_SIZE 256
#define KEEPALIVE_SECONDS                                                                          \
    60 /* or nothing tells of a peer that has restarted while we wait for it */

void link_open(struct link *link, int fd)
{
    *link = (struct link){ .fd = fd };
    int on = 1;
    int idle = KEEPALIVE_SECONDS;
    /* These fail harmlessly off TCP. */
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof idle);
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

void link_close(struct link *link)
{
    files_close(link->fd);
    free(link->in.data);
    free(link->out.data);
    *link = (struct link){ .fd = -1 };
}

static int make_room(struct link_buffer *buffer, size_t wanted)
{
    if (buffer->size - buffer->end >= wanted)
        return 0;
    if (buffer->start) {
        memmove(buffer->data, buffer->data + buffer->start, buffer->end - buffer->start);
        buffer->end -= buffer->start;
        buffer->start = 0;
    }
    if (buffer->size - buffer->end >= wanted)
        return 0;
    size_t size = 2 * buffer->end + wanted;
    char *data = buffer->end <= BACKLOG_MAX ? realloc(buffer->data, size) : NULL;
    if (!data)
        return -1;
    buffer->data = data;
    buffer->size = size;
    return 0;
}

void link_send(struct link *link, const struct message *message)
{
    if (link->fd < 0 || link->broken)
        return;
    if (make_room(&link->out, MESSAGE_HEADER + message->length) < 0) {
        link->broken = true;
        shutdown(link->fd, SHUT_RDWR); /* wakes whoever polls it */
        return;
    }
    link->out.end += message_encode(message, link->out.data + link->out.end);
}

bool link_flush(struct link *link)
{
    struct link_buffer *out = &link->out;
    while (out->start < out->end) {
        ssize_t sent = send(link->fd, out->data + out->start, out->end - out->start,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && (errno == EAGAIN || errno == EINTR))
            return true;
        if (sent < 0 && errno != EPIPE)
            link->error = errno;
        /* After an error, what the peer sent before it went can still be read. */
        out->start = sent < 0 ? out->end : out->start + (size_t)sent;
    }
    return false;
}

int link_receive(struct link *link, struct message *message)
{
    struct link_buffer *in = &link->in;
    while (!link->broken) {
        ssize_t size = 0;
        if (in->start < in->end)
            size = message_decode(message, in->data + in->start, in->end - in->start);
        if (size > 0) {
            in->start += (size_t)size;
            return 1;
        }
        if (size < 0 || make_room(in, READ_SIZE) < 0)
            break;
        size = recv(link->fd, in->data + in->end, in->size - in->end, MSG_DONTWAIT);
        if (size < 0 && (errno == EAGAIN || errno == EINTR))
            return 0;
        if (size < 0 && errno != EPIPE)
            link->error = errno;
        if (size <= 0)
            break;
        in->end += (size_t)size;
    }
    link->broken = true;
    return -1;
}
