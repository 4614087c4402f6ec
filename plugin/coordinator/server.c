/* The coordinator's connections. Runs as the job's user. */
#include "coordinator/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/socket.h>

#include "protocol/contact.h"
#include "protocol/link.h"
#include "util/clock.h"
#include "util/files.h"

/* Anybody can connect, so those that have proved nothing get little room and little time. */
#define STRANGERS_MAX 256
#define STRANGER_PATIENCE (10 * SECOND)

#define BATCH 64

struct connection {
    struct link link;
    bool trusted;
    bool queued;  /* it has something to send */
    bool blocked; /* waiting for room in its socket */
    msec_t since;
    SLIST_ENTRY(connection) in_queue;
    TAILQ_ENTRY(connection) in_strangers;
};

static struct {
    int epoll;
    int listener;
    const char *secret;
    server_handler *handler;
    struct connection **connections; /* by id; one that has closed stays, to be used again */
    uint32_t count;
    SLIST_HEAD(, connection) queue;
    TAILQ_HEAD(, connection) strangers; /* oldest first */
    unsigned stranger_count;
} server;

/* `connection` is NULL for a descriptor that only ends the wait. */
static int watch(int operation, int fd, void *connection, uint32_t events)
{
    struct epoll_event event = { .events = events, .data.ptr = connection };
    return epoll_ctl(server.epoll, operation, fd, &event);
}

static int make_room(uint32_t id)
{
    for (; server.count <= id; server.count++) {
        struct connection **more =
            reallocarray(server.connections, server.count + 1, sizeof(struct connection *));
        if (!more)
            return -1;
        server.connections = more;
        more[server.count] = calloc(1, sizeof(struct connection));
        if (!more[server.count])
            return -1;
    }
    return 0;
}

static struct connection *add(int fd)
{
    if (make_room((uint32_t)fd) < 0 ||
        watch(EPOLL_CTL_ADD, fd, server.connections[fd], EPOLLIN) < 0) {
        files_close(fd);
        return NULL;
    }
    link_open(&server.connections[fd]->link, fd);
    return server.connections[fd];
}

static void forget_stranger(struct connection *connection)
{
    TAILQ_REMOVE(&server.strangers, connection, in_strangers);
    server.stranger_count--;
}

static void drop(struct connection *connection)
{
    uint32_t id = (uint32_t)connection->link.fd;
    bool trusted = connection->trusted;
    int error = connection->link.error;
    link_close(&connection->link);
    connection->trusted = connection->blocked = false;
    errno = error;
    if (trusted)
        server.handler(id, NULL);
    else
        forget_stranger(connection);
}

int server_start(int listener, const char *secret, server_handler *handler)
{
    server.listener = listener;
    server.secret = secret;
    server.handler = handler;
    TAILQ_INIT(&server.strangers);
    server.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (server.epoll < 0 || watch(EPOLL_CTL_ADD, listener, &server.listener, EPOLLIN) < 0 ||
        !add(LEAD_AGENT))
        return -1;
    server.connections[LEAD_AGENT]->trusted = true;
    return 0;
}

int server_wake_on(int fd)
{
    return watch(EPOLL_CTL_ADD, fd, NULL, EPOLLIN);
}

static void queue(struct connection *connection)
{
    if (!connection->queued)
        SLIST_INSERT_HEAD(&server.queue, connection, in_queue);
    connection->queued = true;
}

void server_send(uint32_t id, const struct message *message)
{
    if (id >= server.count || !server.connections[id]->trusted)
        return;
    link_send(&server.connections[id]->link, message);
    queue(server.connections[id]);
}

static void flush(void)
{
    for (struct connection *connection; (connection = SLIST_FIRST(&server.queue));) {
        SLIST_REMOVE_HEAD(&server.queue, in_queue);
        connection->queued = false;
        bool blocked = link_flush(&connection->link);
        if (blocked != connection->blocked)
            watch(EPOLL_CTL_MOD, connection->link.fd, connection,
                  EPOLLIN | (blocked ? EPOLLOUT : 0));
        connection->blocked = blocked;
    }
}

static void receive(struct connection *connection)
{
    struct link *link = &connection->link;
    struct message message;
    int got = 0;
    while (link->fd >= 0 && (got = link_receive(link, &message)) > 0) {
        if (!connection->trusted) {
            if (message.type != MSG_HELLO ||
                !contact_matches(server.secret, message_field(&message, 0)))
                break;
            connection->trusted = true;
            forget_stranger(connection);
        }
        if (message.type == MSG_HELLO)
            message.a = link->fd == LEAD_AGENT;
        server.handler((uint32_t)link->fd, &message);
    }
    if (got != 0)
        drop(connection);
}

static void expire_strangers(bool need_room)
{
    for (struct connection *oldest; (oldest = TAILQ_FIRST(&server.strangers)); need_room = false) {
        if (!need_room && clock_now() < oldest->since + STRANGER_PATIENCE)
            return;
        receive(oldest); /* its hello may be waiting */
        if (oldest == TAILQ_FIRST(&server.strangers))
            drop(oldest);
    }
}

static void accept_some(void)
{
    for (int i = 0; i < BATCH; i++) {
        int fd = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
            expire_strangers(true);
            clock_sleep(SECOND / 100); /* it stays queued, and would keep us spinning */
        }
        if (fd < 0)
            return;
        expire_strangers(server.stranger_count == STRANGERS_MAX);
        struct connection *stranger = add(fd);
        if (stranger) {
            stranger->since = clock_now();
            TAILQ_INSERT_TAIL(&server.strangers, stranger, in_strangers);
            server.stranger_count++;
        }
    }
}

void server_turn(int timeout)
{
    struct epoll_event events[BATCH];
    flush();
    if (server.stranger_count > 0 && (timeout < 0 || timeout > SECOND))
        timeout = SECOND;
    int count = epoll_wait(server.epoll, events, BATCH, timeout);
    for (int i = 0; i < count; i++) {
        void *source = events[i].data.ptr;
        if (source == &server.listener) {
            accept_some();
        } else if (source) {
            if (events[i].events & EPOLLOUT)
                queue(source);
            receive(source);
        }
    }
    expire_strangers(false);
}
