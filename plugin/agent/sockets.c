/* The agent's connections: to its clients, and to the coordinator. Runs as the job's user. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "agent/core/orders.h"
#include "agent/core/recovery.h"
#include "agent/edge.h"
#include "util/files.h"

void sockets_accept(struct host *host, int listener)
{
    pid_t pid;
    struct process process = { 0 };
    int fd = local_accept(listener, &pid);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        clock_sleep(SECOND / 20); /* it stays queued, and would keep us spinning */
    struct connection *connection = fd < 0 ? NULL : malloc(sizeof *connection);
    if (!connection) {
        files_close(fd);
        return;
    }
    process_read(pid, &process);
    *connection = (struct connection){ .fd = fd, .page_fd = -1 };
    clients_add(&host->agent, &connection->client, process.id);
    host->client_count++;
}

void sockets_serve_client(struct host *host, struct client *client)
{
    static struct packet packet;
    int result = local_receive(((struct connection *)client)->fd, &packet, NULL);
    if (result == 0 && packet.message.type == MSG_ATTACH)
        containers_check_rank(host, client->id.pid);
    if (result == 0)
        clients_serve(&host->agent, client, &packet.message);
    else if (errno != EAGAIN)
        clients_serve(&host->agent, client, NULL);
}

bool sockets_know_of_ranks(const struct host *host)
{
    EACH_CLIENT (client, &host->agent) {
        if (client->kind == CLIENT_RANK)
            return true;
    }
    return host->rests;
}

void sockets_free_closed(struct host *host)
{
    for (struct client *client; (client = clients_take_closed(&host->agent));) {
        struct connection *connection = (struct connection *)client;
        page_unmap(client->page);
        files_close(connection->page_fd);
        files_close(connection->fd);
        free(connection);
        host->client_count--;
    }
}

struct page *host_make_page(struct client *client)
{
    struct connection *connection = (struct connection *)client;
    observing_settle();
    page_unmap(client->page);
    files_close(connection->page_fd);
    return page_create(&connection->page_fd);
}

void host_publish(struct client *client, uint32_t request)
{
    page_publish(client->page, request);
}

int host_reply(struct client *client, const struct message *reply)
{
    struct connection *connection = (struct connection *)client;
    int page_fd = reply->type == MSG_ATTACHED ? connection->page_fd : -1;
    int result = local_send(connection->fd, reply, page_fd);
    if (client->rank != 0) { /* the coordinator may want to read that one's page */
        files_close(connection->page_fd);
        connection->page_fd = -1;
    }
    return result;
}

bool host_dial(struct host *host, const struct contact *contact)
{
    struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
    if (!host->addresses && getaddrinfo(contact->host, contact->port, &hints, &host->addresses))
        host->addresses = NULL;
    struct addrinfo *to = host->address ? host->address : host->addresses;
    if (!to)
        return false;
    host->address = to->ai_next;
    int fd = socket(to->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool begun = fd >= 0 && (connect(fd, to->ai_addr, to->ai_addrlen) == 0 || errno == EINPROGRESS);
    if (begun)
        link_open(&host->link, fd);
    else
        files_close(fd);
    return begun;
}

void host_send(struct host *host, const struct message *message)
{
    link_send(&host->link, message);
}

void host_hang_up(struct host *host)
{
    host->missed_files |= host->agent.uplink.state == UPLINK_UP;
    if (host->link.fd >= 0)
        link_flush(&host->link);
    link_close(&host->link);
    host->rests = false;
    if (host->coordinator)
        kill(host->coordinator, SIGKILL);
    host->coordinator = 0;
}

/* A coordinator on this machine can then read it without waking us. */
static void offer_page(struct host *host, uint32_t slot)
{
    EACH_CLIENT (client, &host->agent) {
        struct fields room;
        struct message place = { .type = MSG_PAGE, .slot = slot };
        if (client->slot == slot && client_is_live_rank(client) &&
            page_locate(((struct connection *)client)->page_fd, &place, &room) == 0)
            uplink_send(&host->agent, place);
    }
}

static void hear(struct host *host, const struct message *order)
{
    if (order->type == MSG_REST)
        host->rests = order->a;
    if (order->type == MSG_GLANCE && order->a)
        offer_page(host, order->slot);
    orders_hear(&host->agent, order, clock_now());
}

void sockets_serve_link(struct host *host)
{
    struct message message;
    int got = 0;
    while (host->link.fd >= 0 && (got = link_receive(&host->link, &message)) > 0)
        hear(host, &message);
    if (got < 0)
        recovery_take_hang_up(&host->agent);
}
