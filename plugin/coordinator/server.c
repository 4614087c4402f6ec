/* The coordinator's connections. Runs as the job's user. */
#include "coordinator/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "protocol/link.h"
#include "util/files.h"

/* Anybody can connect, so those that have proved nothing get little room and little time. */
#define STRANGERS_MAX 256
#define STRANGER_PATIENCE (10 * SECOND)

#define NONE UINT32_MAX
#define TAG_LISTENER (NONE - 1)
#define TAG_WAKE (NONE - 2)
#define BATCH 64

struct connection {
    struct link link;
    bool trusted;
    bool queued;  /* in the list of those with something to send */
    bool blocked; /* waiting for room in its socket */
    uint32_t next_queued;
    uint32_t next_free;
};

struct stranger {
    uint32_t id; /* or NONE */
    msec_t since;
};

struct server {
    int epoll;
    int listener;
    const char *secret;
    server_handler *handler;
    void *context;
    struct connection **connections;
    uint32_t count;
    uint32_t first_free;
    uint32_t first_queued;
    struct stranger strangers[STRANGERS_MAX]; /* a ring, oldest first from `oldest` */
    unsigned oldest;
    unsigned stranger_count;
};

static int watch(struct server *server, int operation, int fd, uint32_t tag, uint32_t events)
{
    struct epoll_event event = { .events = events, .data.u32 = tag };
    return epoll_ctl(server->epoll, operation, fd, &event);
}

static uint32_t take_id(struct server *server)
{
    uint32_t id = server->first_free;
    if (id != NONE) {
        server->first_free = server->connections[id]->next_free;
        return id;
    }
    struct connection **more =
        realloc(server->connections, (server->count + 1) * sizeof(struct connection *));
    if (!more)
        return NONE;
    server->connections = more;
    more[server->count] = calloc(1, sizeof(struct connection));
    return more[server->count] ? server->count++ : NONE;
}

static void forget_stranger(struct server *server, uint32_t id)
{
    for (unsigned i = server->stranger_count; i-- > 0;) {
        struct stranger *stranger = &server->strangers[(server->oldest + i) % STRANGERS_MAX];
        if (stranger->id == id) {
            stranger->id = NONE;
            return;
        }
    }
}

static void drop(struct server *server, uint32_t id)
{
    struct connection *connection = server->connections[id];
    bool trusted = connection->trusted;
    link_close(&connection->link);
    connection->trusted = connection->blocked = false;
    if (trusted)
        server->handler(server->context, &(struct event){ EVENT_HEARD, .heard.agent = id });
    else
        forget_stranger(server, id);
    connection->next_free = server->first_free;
    server->first_free = id;
}

static uint32_t add(struct server *server, int fd)
{
    uint32_t id = take_id(server);
    if (id == NONE) {
        files_close(fd);
        return NONE;
    }
    link_open(&server->connections[id]->link, fd);
    if (watch(server, EPOLL_CTL_ADD, fd, id, EPOLLIN) == 0)
        return id;
    drop(server, id);
    return NONE;
}

struct server *server_create(int lead, int listener, const char *secret, server_handler *handler,
                             void *context)
{
    struct server *server = calloc(1, sizeof *server);
    if (!server)
        return NULL;
    *server = (struct server){ .epoll = epoll_create1(EPOLL_CLOEXEC),
                               .listener = listener,

                               .secret = secret,
                               .handler = handler,
                               .context = context,
                               .first_free = NONE,
                               .first_queued = NONE };
    if (server->epoll >= 0 && watch(server, EPOLL_CTL_ADD, listener, TAG_LISTENER, EPOLLIN) == 0 &&

        add(server, lead) == LEAD_AGENT) {
        server->connections[LEAD_AGENT]->trusted = true;
        return server;
    }
    files_close(server->epoll);
    free(server->connections);
    free(server);
    return NULL;
}

int server_wake_on(struct server *server, int fd)
{
    return watch(server, EPOLL_CTL_ADD, fd, TAG_WAKE, EPOLLIN);
}

static void queue(struct server *server, uint32_t id)
{
    struct connection *connection = server->connections[id];
    if (connection->queued)
        return;
    connection->queued = true;
    connection->next_queued = server->first_queued;
    server->first_queued = id;
}

void server_send(struct server *server, uint32_t id, const struct message *message)
{
    if (id >= server->count || !server->connections[id]->trusted)
        return;
    link_send(&server->connections[id]->link, message);
    queue(server, id);
}

static void flush(struct server *server)
{
    for (uint32_t id; (id = server->first_queued) != NONE;) {
        struct connection *connection = server->connections[id];
        server->first_queued = connection->next_queued;
        connection->queued = false;
        bool blocked = link_flush(&connection->link);
        if (blocked != connection->blocked)
            watch(server, EPOLL_CTL_MOD, connection->link.fd, id,
                  EPOLLIN | (blocked ? EPOLLOUT : 0));
        connection->blocked = blocked;
    }
}

static void receive(struct server *server, uint32_t id)
{
    struct connection *connection = server->connections[id];
    struct message message;
    int got = 0;
    while (connection->link.fd >= 0 && (got = link_receive(&connection->link, &message)) > 0) {
        if (!connection->trusted) {
            if (message.type != MSG_HELLO ||
                !contact_matches(server->secret, message_field(&message, 0)))
                break;
            connection->trusted = true;
            forget_stranger(server, id);
        }
        if (message.type == MSG_HELLO)
            message.a = id == LEAD_AGENT;
        server->handler(server->context, &(struct event){ EVENT_HEARD, .heard = { id, &message } });
    }
    if (got != 0)
        drop(server, id);
}

static void expire_strangers(struct server *server, bool need_room)
{
    while (server->stranger_count > 0) {
        struct stranger *stranger = &server->strangers[server->oldest];
        if (stranger->id != NONE && !need_room && clock_now() < stranger->since + STRANGER_PATIENCE)
            return;
        if (stranger->id != NONE)
            receive(server, stranger->id); /* its hello may be waiting */
        if (stranger->id != NONE)
            drop(server, stranger->id);
        server->oldest = (server->oldest + 1) % STRANGERS_MAX;
        server->stranger_count--;
        need_room = false;
    }
}

static void accept_some(struct server *server)
{
    for (int i = 0; i < BATCH; i++) {
        int fd = accept4(server->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0 && (errno == EMFILE || errno == ENFILE)) {
            expire_strangers(server, true);
            clock_sleep(SECOND / 100); /* it stays queued, and would keep us spinning */
        }
        if (fd < 0)
            return;
        expire_strangers(server, server->stranger_count == STRANGERS_MAX);
        uint32_t id = add(server, fd);
        if (id != NONE)
            server->strangers[(server->oldest + server->stranger_count++) % STRANGERS_MAX] =
                (struct stranger){ id, clock_now() };
    }
}

void server_turn(struct server *server, int timeout)
{
    struct epoll_event events[BATCH];
    flush(server);
    if (server->stranger_count > 0 && (timeout < 0 || timeout > SECOND))
        timeout = SECOND;
    int count = epoll_wait(server->epoll, events, BATCH, timeout);
    for (int i = 0; i < count; i++) {
        uint32_t tag = events[i].data.u32;
        if (tag == TAG_LISTENER) {
            accept_some(server);
        } else if (tag != TAG_WAKE) {
            if (events[i].events & EPOLLOUT)
                queue(server, tag);
            receive(server, tag);
        }
    }
    expire_strangers(server, false);
}
