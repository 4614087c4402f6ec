/* The socket between an agent and its clients. It is abstract, so it reaches into containers and
 * leaves no file; that gives it no permissions either, so both ends check the other's user. */
#ifndef PROTOCOL_LOCAL_H
#define PROTOCOL_LOCAL_H

#include <sys/socket.h>
#include <sys/un.h>

#include "protocol/message.h"

#define LOCAL_NAME_MAX 64

struct packet {
    struct message message;
    char data[MESSAGE_MAX];
};

/* The abstract address of that name. Returns its size. */
socklen_t local_address(struct sockaddr_un *address, const char *name);

/* Listens under a new random name. */
int local_listen(char name[LOCAL_NAME_MAX]);

/* The same in two steps, and with a given name. The second takes -1, and closes what it fails on.
 */
int local_socket(void);
int local_listen_as(int fd, const char *name);

/* Sent to an agent with sigqueue, it asks it to listen in the sender's network too. Agents that do
 * not know that take no notice, and nor does any other process. */
#define LOCAL_RING SIGCHLD

/* These two fail with EPERM when the other end is another user's. */
int local_accept(int listener, pid_t *peer);
int local_connect(const char *name);

/* `pass` is a descriptor to hand over, or -1. */
int local_send(int fd, const struct message *message, int pass);

/* Fails with ECONNRESET once the other end has gone. `passed`, unless NULL, gets a descriptor that
 * came with the message, or -1. */
int local_receive(int fd, struct packet *packet, int *passed);

/* Sends a request, and waits for its reply. */
int local_call(int fd, const struct message *request, struct packet *reply, int *passed);

#endif
