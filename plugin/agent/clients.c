/* Ranks and commands on this node: their pages, and their requests on the way to the coordinator.
 * Runs as the job's user. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/programs.h"
#include "util/files.h"
#include "util/text.h"

void clients_accept(struct agent *agent)
{
    pid_t pid;
    struct process process = { 0 };
    int fd = local_accept(agent->listener, &pid);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        clock_sleep(SECOND / 20); /* it stays queued, and would keep us spinning */
    struct client *client = fd < 0 ? NULL : calloc(1, sizeof *client);
    if (!client) {
        files_close(fd);
        return;
    }
    process_read(pid, &process);
    *client = (struct client){ .next = agent->clients, .fd = fd, .page_fd = -1, .id = process.id };
    client->slot = ++agent->last_slot;
    agent->clients = client;
    agent->client_count++;
}

struct client *clients_find(const struct agent *agent, uint32_t slot)
{
    struct client *client = agent->clients;
    while (client && (client->slot != slot || client->fd < 0))
        client = client->next;
    return client;
}

static void forget_request(struct client *client)
{
    free(client->request);
    client->request = NULL;
}

static void drop(struct agent *agent, struct client *client)
{
    if (client->kind != CLIENT_NEW || client->request)
        uplink_send(agent, (struct message){ .type = MSG_LEFT,
                                             .slot = client->slot,
                                             .step = client->page ? atomic_load(&client->page->step)
                                                                  : -1 });
    forget_request(client);
    files_close(client->fd);
    client->fd = -1;
}

void clients_sweep(struct agent *agent)
{
    for (struct client **place = &agent->clients; *place;) {
        struct client *client = *place;
        if (client->fd >= 0) {
            place = &client->next;
            continue;
        }
        *place = client->next;
        agent->client_count--;
        page_unmap(client->page);
        files_close(client->page_fd);
        free(client);
    }
}

static void note_reply(struct client *client, const struct message *reply)
{
    struct message request;
    if (client->request && message_decode(&request, client->request, MESSAGE_MAX) > 0 &&
        request.type == MSG_BEGIN && request.step >= 0 && request.step < INT64_MAX)
        client->begun = request.step + 1;
    if (reply->type == MSG_ATTACHED)
        text_copy(client->folder, sizeof client->folder, message_field(reply, 3));

    if (reply->type == MSG_ATTACHED)
        client->kind = CLIENT_RANK;
    else if (reply->type == MSG_STAGE_RUN)
        client->kind = CLIENT_STAGE;
    else if (client->kind != CLIENT_RANK)
        client->kind = CLIENT_NEW;

    if (reply->type == MSG_GO || reply->type == MSG_FOLDER) {
        client->standing = reply->type == MSG_GO ? STANDING_TOLD : STANDING_INSIDE;
        client->save = *reply;
        client->save.length = 0;
    } else if (reply->type == MSG_COMMITTED) {
        client->standing = reply->a ? STANDING_STOPPED : STANDING_COMMITTED;
    } else if (reply->type == MSG_REFUSED && client->standing <= STANDING_INSIDE) {
        client->standing = STANDING_FAILED;
    }
}

void clients_reply(struct agent *agent, struct client *client, const struct message *reply)
{
    note_reply(client, reply);
    forget_request(client);
    if (reply->type == MSG_ATTACHED && client->page)
        atomic_store(&client->page->limit, agent->limit);
    /* A client has one request open at most, so its queue is full only if it is broken. */
    if (local_send(client->fd, reply, reply->type == MSG_ATTACHED ? client->page_fd : -1) < 0)
        drop(agent, client);
    files_close(client->page_fd);
    client->page_fd = -1;
}

static void reply_with_rank(struct agent *agent, struct client *client, enum message_type type)
{
    clients_reply(agent, client,
                  &(struct message){ .type = type, .a = client->rank, .b = client->world_size });
}

static void relay(struct agent *agent, struct client *client, struct message *request)
{
    request->slot = client->slot;
    bool has_reply =
        request->type != MSG_MISSED && request->type != MSG_ABORT && request->type != MSG_BUSY;
    if (request->type == MSG_ABORT)
        client->standing = STANDING_FAILED;
    if (has_reply && agent->uplink.state == UPLINK_GONE) {
        reply_with_rank(agent, client, MSG_ALONE);
        return;
    }
    if (has_reply) {
        client->request = malloc(MESSAGE_HEADER + request->length);
        if (!client->request) {
            drop(agent, client);
            return;
        }
        message_encode(request, client->request);
    }
    uplink_send(agent, *request);
}

/* A spawned data loader runs its parent's module again, attach and all. */
static bool is_child_of_its_rank(const struct agent *agent, const struct client *client)
{
    struct process process;
    for (pid_t pid = client->id.pid; pid > 1 && process_read(pid, &process) == 0;) {
        pid = process.parent_pid;
        for (const struct client *other = agent->clients; other; other = other->next) {
            if (other->kind == CLIENT_RANK && other->fd >= 0 && other->id.pid == pid &&
                other->rank == client->rank && other->world_size == client->world_size &&
                !strcmp(other->stage, client->stage))
                return true;
        }
    }
    return false;
}

static void attach(struct agent *agent, struct client *client, struct message *request)
{
    if (request->a < 0) {
        request->a = agent->rank;
        request->b = agent->world_size;
    }
    client->rank = request->a;
    client->world_size = request->b;
    client->fingerprint = request->step = names_fingerprint(client->id.pid);
    if (is_child_of_its_rank(agent, client)) {
        reply_with_rank(agent, client, MSG_NOT_A_RANK);
        return;
    }
    page_unmap(client->page);
    client->page = page_create(&client->page_fd);
    if (client->page) {
        client->kind = CLIENT_ATTACHING;
        relay(agent, client, request);
        return;
    }
    struct fields room;
    struct message refusal = { .type = MSG_REFUSED };
    message_add(&refusal, &room, "the agent cannot make a shared page: %s", strerror(errno));
    clients_reply(agent, client, &refusal);
}

static bool is_in_order(const struct client *client, unsigned type)
{
    if (client->request && type != MSG_BUSY) /* a writer in the background has the request */
        return false;
    if (type == MSG_ATTACH || type == MSG_STAGE_OPEN || type == MSG_RESUBMIT)
        return client->kind == CLIENT_NEW;
    return client->kind == (type == MSG_STAGE_ENDED ? CLIENT_STAGE : CLIENT_RANK);
}

/* The next attempt runs an interrupted script again. One that a trap has only now started, and
 * that submits itself, is another job. */
static bool is_other_job(const struct agent *agent, const struct message *request)
{
    return request->type == MSG_RESUBMIT && request->a &&
           (uint64_t)request->a >= agent->disturbed_at;
}

void clients_serve(struct agent *agent, struct client *client)
{
    static struct packet packet;
    struct message *request = &packet.message;
    if (client->fd < 0 || client->gated)
        return;
    if (local_receive(client->fd, &packet, NULL) < 0) {
        if (errno != EAGAIN)
            drop(agent, client);
        return;
    }
    if (!MSG_IS_REQUEST(request->type) || !is_in_order(client, request->type)) {
        drop(agent, client);
        return;
    }
    if (client->kind == CLIENT_NEW)
        text_copy(client->stage, sizeof client->stage, message_field(request, 0));
    if (request->type == MSG_STAGE_OPEN) {
        request->step = names_fingerprint(client->id.pid);
        request->b = agent->world_size;
    }
    if (request->type == MSG_ATTACH)
        attach(agent, client, request);
    else if (is_other_job(agent, request))
        clients_reply(agent, client, &(struct message){ .type = MSG_CONTINUE });
    else
        relay(agent, client, request);
}

void clients_resend(struct agent *agent, struct client *client)
{
    struct message request;
    client->gated = false;
    if (client->request && message_decode(&request, client->request, MESSAGE_MAX) > 0)
        uplink_send(agent, request);
}

static void rejoin_rank(struct agent *agent, const struct client *client)
{
    struct fields room;
    struct message rejoin = { .type = MSG_REJOIN,
                              .slot = client->slot,
                              .id = client->save.id,
                              .step = client->fingerprint,
                              .a = client->rank,
                              .b = client->world_size };
    message_add(&rejoin, &room, "%s", client->stage);
    message_add(&rejoin, &room, "%d", client->standing);
    message_add(&rejoin, &room, "%" PRId64, client->save.step);
    message_add(&rejoin, &room, "%" PRId64, client->save.a);
    message_add(&rejoin, &room, "%" PRId64, client->save.b);
    message_add(&rejoin, &room, "%" PRId64, client->begun);
    message_add(&rejoin, &room, "%s", client->folder);
    uplink_send(agent, rejoin);
}

/* Each client's request waits until the coordinator has heard where all of them stand. */
void clients_rejoin(struct agent *agent)
{
    for (struct client *client = agent->clients; client; client = client->next) {
        struct message stage = { .type = MSG_STAGE_REJOIN, .slot = client->slot };
        message_set_text(&stage, client->stage);
        if (client->fd < 0)
            continue;
        if (client->kind == CLIENT_RANK)
            rejoin_rank(agent, client);
        else if (client->kind == CLIENT_STAGE)
            uplink_send(agent, stage);
        else
            clients_resend(agent, client);
    }
}

void clients_abandon(struct agent *agent)
{
    for (struct client *client = agent->clients; client; client = client->next) {
        client->gated = false;
        if (client->page)
            atomic_store(&client->page->alone, 1);
        if (client->request)
            reply_with_rank(agent, client, MSG_ALONE);
    }
}

bool clients_are_waiting(const struct agent *agent)
{
    const struct client *client = agent->clients;
    while (client && !client->request)
        client = client->next;
    return client != NULL;
}
