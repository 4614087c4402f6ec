/* The clients' pages, and their requests on the way to the coordinator. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "agent/core/agent.h"
#include "util/text.h"

void clients_add(struct agent *agent, struct client *client, struct process_id id)
{
    struct clients *clients = &agent->clients;
    *client = (struct client){ .next = clients->first, .slot = ++clients->last_slot, .id = id };
    clients->first = client;
}

struct client *clients_take_closed(struct agent *agent)
{
    struct client **place = &agent->clients.first;
    while (*place && (*place)->line != LINE_CLOSED)
        place = &(*place)->next;
    struct client *closed = *place;
    if (closed)
        *place = closed->next;
    return closed;
}

static void set_line(struct client *client, enum client_line line)
{
    if (client->line != LINE_CLOSED)
        client->line = line;
}

static bool read_request(const struct client *client, struct message *request)
{
    return client->request && message_decode(request, client->request, MESSAGE_MAX) > 0;
}

static void forget_request(struct client *client)
{
    free(client->request);
    client->request = NULL;
}

static void drop(struct agent *agent, struct client *client)
{
    int64_t step = client->page ? atomic_load(&client->page->step) : -1;
    if (client->kind != CLIENT_NEW || client->request)
        uplink_send(agent,
                    (struct message){ .type = MSG_LEFT, .slot = client->slot, .step = step });
    forget_request(client);
    client->line = LINE_CLOSED;
}

static void note_reply(struct client *client, const struct message *reply)
{
    struct message request;
    bool began = read_request(client, &request) && request.type == MSG_BEGIN;
    if (began && request.step >= 0 && request.step < INT64_MAX)
        client->begun = request.step + 1;

    if (reply->type == MSG_ATTACHED) {
        client->kind = CLIENT_RANK;
        text_copy(client->folder, sizeof client->folder, message_field(reply, 3));
    } else if (reply->type == MSG_STAGE_RUN) {
        client->kind = CLIENT_STAGE;
    } else if (client->kind != CLIENT_RANK) {
        client->kind = CLIENT_NEW;
    }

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

static void reply_to(struct agent *agent, struct client *client, struct message reply)
{
    /* A further coordinator must not call off a pause behind which a step has ended. */
    if (client->is_srun && agent->pause.state == PAUSE_PAUSED)
        pause_expect_ends(agent);
    note_reply(client, &reply);
    forget_request(client);
    if (reply.type == MSG_ATTACHED && client->page)
        atomic_store(&client->page->limit, agent->clients.limit);
    /* A client has one request open at most, so its queue is full only if it is broken. */
    if (host_reply(client, &reply) < 0)
        drop(agent, client);
}

static void reply_with_rank(struct agent *agent, struct client *client, enum message_type type)
{
    reply_to(agent, client,
             (struct message){ .type = type, .a = client->rank, .b = client->world_size });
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

static bool is_same_rank(const struct client *client, const struct client *other)
{
    return other->rank == client->rank && other->world_size == client->world_size &&
           !strcmp(other->stage, client->stage);
}

/* A spawned data loader runs its parent's module again, attach and all. */
static bool is_child_of_its_rank(const struct agent *agent, const struct client *client)
{
    struct process process;
    for (pid_t pid = client->id.pid; pid > 1 && host_read_process(pid, &process) == 0;) {
        pid = process.parent_pid;
        EACH_CLIENT (other, agent) {
            if (client_is_live_rank(other) && other->id.pid == pid && is_same_rank(client, other))
                return true;
        }
    }
    return false;
}

static void attach(struct agent *agent, struct client *client, struct message *request)
{
    if (request->a < 0) {
        request->a = agent->setup.rank;
        request->b = agent->setup.world_size;
    }
    client->rank = request->a;
    client->world_size = request->b;
    client->fingerprint = request->step = host_fingerprint(client->id.pid);
    if (is_child_of_its_rank(agent, client)) {
        reply_with_rank(agent, client, MSG_NOT_A_RANK);
        return;
    }
    client->page = host_make_page(client);
    if (client->page) {
        client->kind = CLIENT_ATTACHING;
        relay(agent, client, request);
        return;
    }
    struct fields room;
    struct message refusal = { .type = MSG_REFUSED };
    message_add(&refusal, &room, "the agent cannot make a shared page: %s", strerror(errno));
    reply_to(agent, client, refusal);
}

static bool is_in_order(const struct client *client, unsigned type)
{
    /* A rank may say that it was busy while its writer in the background has a request open. */
    if (!MSG_IS_REQUEST(type) || (client->request && type != MSG_BUSY))
        return false;
    if (type == MSG_ATTACH || type == MSG_STAGE_OPEN || type == MSG_RESUBMIT ||
        type == MSG_GIVE_UP || type == MSG_STEP_ENDED)
        return client->kind == CLIENT_NEW;
    return client->kind == (type == MSG_STAGE_ENDED ? CLIENT_STAGE : CLIENT_RANK);
}

/* The next attempt runs an interrupted script again. One that a trap has only now started, and
 * that submits itself, is another job. */
static bool is_other_job(const struct agent *agent, const struct message *request)
{
    return request->type == MSG_RESUBMIT && request->a &&
           (uint64_t)request->a >= agent->pause.disturbed_at;
}

/* In a stop no shell sees an srun's end, and the stop waits for it. */
static bool may_exit_unasked(const struct agent *agent, const struct client *client)
{
    return client->is_srun && agent->pause.state != PAUSE_NONE;
}

void clients_serve(struct agent *agent, struct client *client, struct message *request)
{
    if (!request || !is_in_order(client, request->type)) {
        drop(agent, client);
        return;
    }
    client->is_srun = request->type == MSG_STEP_ENDED;
    if (client->kind == CLIENT_NEW)
        text_copy(client->stage, sizeof client->stage, message_field(request, 0));
    if (request->type == MSG_STAGE_OPEN) {
        request->step = host_fingerprint(client->id.pid);
        request->b = agent->setup.world_size;
    }
    if (request->type == MSG_ATTACH)
        attach(agent, client, request);
    else if (is_other_job(agent, request) || may_exit_unasked(agent, client))
        reply_to(agent, client, (struct message){ .type = MSG_CONTINUE });
    else
        relay(agent, client, request);
}

static void resend(struct agent *agent, struct client *client)
{
    struct message request;
    set_line(client, LINE_OPEN);
    if (read_request(client, &request))
        uplink_send(agent, request);
}

static void report_step(struct agent *agent, const struct client *rank, uint32_t vote, int64_t sign)
{
    struct fields room;
    struct message report = page_report(rank->page, &room);
    report.slot = rank->slot;
    report.id = vote;
    report.b = sign;
    uplink_send(agent, report);
}

/* We do the reading, so a rank that is blocked in a collective cannot hold up the vote. */
static void obey_for_page(struct agent *agent, struct client *rank, const struct message *order)
{
    if (order->type == MSG_HOLD) {
        atomic_store(&rank->page->patience, (uint32_t)order->a);
        host_publish(rank, PAGE_REQUEST(order->id, PAGE_HOLD));
        report_step(agent, rank, order->id, 0);
    } else if (order->type == MSG_TARGET) {
        atomic_store(&rank->page->target, order->step);
        host_publish(rank, PAGE_REQUEST(order->id, PAGE_TARGET));
    } else if (order->type == MSG_CLEAR) {
        host_publish(rank, 0);
    } else if (order->type == MSG_GLANCE) {
        report_step(agent, rank, 0, order->a ? SIGN_NONE : host_sign(rank->id.pid));
    }
}

void clients_obey(struct agent *agent, const struct message *order)
{
    EACH_CLIENT (client, agent) {
        if (client->slot != order->slot || client->line == LINE_CLOSED)
            continue;
        if (order->type == MSG_RESEND)
            resend(agent, client);
        else if (MSG_IS_REPLY(order->type) && client->request)
            reply_to(agent, client, *order);
        else if (client->page)
            obey_for_page(agent, client, order);
    }
}

void clients_set_limit(struct agent *agent, msec_t limit)
{
    msec_t step_end = agent->setup.step_end;
    bool step_ends_first = step_end && (!limit || step_end < limit);
    agent->clients.limit = step_ends_first ? step_end : limit;
    EACH_CLIENT (client, agent) {
        if (client->page)
            atomic_store(&client->page->limit, agent->clients.limit);
    }
}

void clients_gate(struct agent *agent)
{
    EACH_CLIENT (client, agent) {
        set_line(client, LINE_GATED);
        if (client->page)
            host_publish(client, 0);
    }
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
    EACH_CLIENT (client, agent) {
        struct message stage = { .type = MSG_STAGE_REJOIN, .slot = client->slot };
        message_set_text(&stage, client->stage);
        if (client->line == LINE_CLOSED)
            continue;
        if (client->kind == CLIENT_RANK)
            rejoin_rank(agent, client);
        else if (client->kind == CLIENT_STAGE)
            uplink_send(agent, stage);
        else
            resend(agent, client);
    }
}

void clients_abandon(struct agent *agent)
{
    EACH_CLIENT (client, agent) {
        set_line(client, LINE_OPEN);
        if (client->page)
            atomic_store(&client->page->alone, 1);
        if (client->request)
            reply_with_rank(agent, client, MSG_ALONE);
    }
}

bool clients_are_waiting(const struct agent *agent)
{
    EACH_CLIENT (client, agent) {
        if (client->request)
            return true;
    }
    return false;
}
