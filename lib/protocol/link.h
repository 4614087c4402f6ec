/* Messages over a stream socket, between an agent and the coordinator. Never blocks. */
#ifndef PROTOCOL_LINK_H
#define PROTOCOL_LINK_H

#include <stdbool.h>

#include "protocol/message.h"

struct link_buffer {
    char *data;
    size_t start;
    size_t end;
    size_t size;
};

struct link {
    int fd;    /* -1 when closed */
    int error; /* a reset or a time-out; 0 if the peer has closed it */
    bool broken;
    struct link_buffer in;
    struct link_buffer out;
};

void link_open(struct link *link, int fd);
void link_close(struct link *link);

/* Queues the message. A peer that lets too much pile up breaks the link. */
void link_send(struct link *link, const struct message *message);

/* Writes what the socket will take. Returns whether any is left. */
bool link_flush(struct link *link);

/* Returns 1 with a message that lasts until the next call, 0 if none has come, or -1 once the link
 * has ended or broken. */
int link_receive(struct link *link, struct message *message);

#endif
