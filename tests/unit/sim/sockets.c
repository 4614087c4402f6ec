/* A stand-in for the sockets and pages between an agent and its clients. */
#include "sim/world.h"

#define SOCKETS_MAX 256

/* None is used twice in an attempt, so either end may outlive the other. */
static struct socket sockets[SOCKETS_MAX];
static size_t count;

void sockets_reset(void)
{
    count = 0;
}

struct socket *socket_connect(struct host *host, pid_t pid, struct task *task, socket_hearer *hear)
{
    REQUIRE(count < SOCKETS_MAX, "no loop is endless: ever more clients connect");
    struct socket *socket = &sockets[count++];
    *socket = (struct socket){ .host = host, .task = task, .hear = hear, .page.step = -1 };
    socket->client.id = process_id_of(pid);
    struct socket **last = &host->backlog;
    while (*last)
        last = &(*last)->next;
    *last = socket;
    return socket;
}

void socket_send(struct socket *socket, struct message request)
{
    REQUIRE(socket->sent - socket->read < COUNT_OF(socket->queue), "an agent never reads a client");
    note_copy(&socket->queue[socket->sent++ % COUNT_OF(socket->queue)], &request);
    socket->asked = request.type;
    edge_wake(socket->host);
}

bool socket_is_open(const struct socket *socket)
{
    return socket && !socket->hung_up;
}

void socket_hang_up(struct socket *socket)
{
    if (!socket_is_open(socket))
        return;
    socket->hung_up = true;
    edge_wake(socket->host);
}

static bool is_readable(const struct socket *socket)
{
    return socket->client.line == LINE_OPEN && (socket->read < socket->sent || socket->hung_up);
}

/* As the real loop does, it takes one request from each client in a turn. */
void sockets_serve(struct host *host)
{
    EACH_CLIENT (client, &host->agent) {
        struct socket *socket = (struct socket *)client;
        if (!is_readable(socket))
            continue;
        struct note *request = &socket->queue[socket->read % COUNT_OF(socket->queue)];
        bool has_request = socket->read < socket->sent;
        socket->read += has_request;
        clients_serve(&host->agent, client, has_request ? &request->message : NULL);
    }
}

void sockets_tend(struct host *host)
{
    struct agent *agent = &host->agent;
    for (; host->backlog && uplink_takes_clients(agent); host->backlog = host->backlog->next)
        clients_add(agent, &host->backlog->client, host->backlog->client.id);
    for (struct client *client; (client = clients_take_closed(agent));)
        REQUIRE(((struct socket *)client)->hung_up, "an agent drops a sound client");
    EACH_CLIENT (client, agent) {
        if (is_readable((struct socket *)client))
            edge_wake(host);
    }
}

static void hear(void *subject)
{
    struct socket *socket = subject;
    const struct task *task = socket->task;
    if (!socket->hung_up && (!task || task->state == TASK_CALLING || task->writing))
        socket->hear(socket, &socket->reply.message);
}

int host_reply(struct client *client, const struct message *reply)
{
    struct socket *socket = (struct socket *)client;
    note_copy(&socket->reply, reply);
    agenda_inside(&socket->timer, now + delay(8), hear, socket);
    return socket->hung_up ? -1 : 0;
}

struct page *host_make_page(struct client *client)
{
    return &((struct socket *)client)->page;
}

void host_publish(struct client *client, uint32_t request)
{
    struct socket *socket = (struct socket *)client;
    socket->page.request = request;
    if (!socket->hung_up)
        rank_wake(socket->task);
}
