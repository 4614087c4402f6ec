/* A stand-in for plugin/agent/clients.c, and for the sockets and pages of an agent's clients. */
#include <inttypes.h>
#include <string.h>

#include "sim/world.h"

#define FINGERPRINT 77

static struct client *const all[] = {
    &world.tasks[0].client, &world.tasks[1].client, &world.tasks[2].client,
    &world.tasks[3].client, &world.script.stage,    &world.script.sbatch,
};

_Static_assert(COUNT_OF(all) == TASKS_MAX + 2, "every client is listed");

/* Those that the agent has accepted. */
static struct client *next_of(const struct agent *agent, size_t *index)
{
    while (*index < COUNT_OF(all)) {
        struct client *client = all[(*index)++];
        if (client->agent == agent && client->slot)
            return client;
    }
    return NULL;
}

static void drop(struct client *client)
{
    if (client->kind != CLIENT_NEW || client->asking)
        uplink_send(
            client->agent,
            (struct message){ .type = MSG_LEFT, .slot = client->slot, .step = client->page.step });
    client->agent = NULL;
}

static void hear(void *subject)
{
    struct client *client = subject;
    if (!client->hung_up &&
        (!client->task || client->task->state == TASK_CALLING || client->task->writing))
        client->hear(client, &client->reply.message);
}

static void reply_to(struct client *client, const struct message *reply)
{
    if (client->asking && client->request.type == MSG_BEGIN)
        client->begun = client->request.step + 1;
    client->asking = false;
    if (reply->type == MSG_ATTACHED)
        client->kind = CLIENT_RANK;
    else if (reply->type == MSG_STAGE_RUN)
        client->kind = CLIENT_STAGE;
    else if (client->kind != CLIENT_RANK)
        client->kind = CLIENT_NEW;

    if (reply->type == MSG_GO || reply->type == MSG_FOLDER) {
        client->standing = reply->type == MSG_GO ? STANDING_TOLD : STANDING_INSIDE;
        client->save = *reply;
    } else if (reply->type == MSG_COMMITTED) {
        client->standing = reply->a ? STANDING_STOPPED : STANDING_COMMITTED;
    } else if (reply->type == MSG_REFUSED && client->standing <= STANDING_INSIDE) {
        client->standing = STANDING_FAILED;
    }
    note_copy(&client->reply, reply);
    agenda_inside(&client->timer, now + delay(8), hear, client);
}

static void relay(struct client *client, struct message request)
{
    bool has_reply =
        request.type != MSG_MISSED && request.type != MSG_ABORT && request.type != MSG_BUSY;
    request.slot = client->slot;
    if (request.type == MSG_ATTACH || request.type == MSG_STAGE_OPEN)
        request.step = FINGERPRINT;
    if (request.type == MSG_ATTACH)
        client->kind = CLIENT_ATTACHING;
    if (request.type == MSG_ABORT)
        client->standing = STANDING_FAILED;
    if (has_reply && client->agent->uplink == UPLINK_GONE) {
        reply_to(client, &(struct message){ .type = MSG_ALONE });
        return;
    }
    if (has_reply) {
        client->request = request;
        client->asking = true;
    }
    uplink_send(client->agent, request);
}

static void serve(struct client *client)
{
    struct agent *agent = client->agent;
    if (!agent || !agent->alive || client->gated)
        return;
    if (!client->slot && agent->uplink != UPLINK_UP && agent->uplink != UPLINK_GONE)
        return;
    if (!client->slot)
        client->slot = ++agent->last_slot;
    for (int i = 0; i < client->unread_count; i++)
        relay(client, client->unread[i]);
    client->unread_count = 0;
    if (client->hung_up)
        drop(client);
    uplink_tend(agent);
}

void client_connect(struct client *client, struct agent *agent, struct task *task,
                    void (*hear_reply)(struct client *, const struct message *))
{
    if (client->agent && client->agent->alive && client->slot)
        drop(client);
    *client = (struct client){ .agent = agent, .task = task, .hear = hear_reply, .page.step = -1 };
}

void client_send(struct client *client, struct message request)
{
    REQUIRE(client->unread_count < (int)COUNT_OF(client->unread), "an agent never reads a client");
    client->unread[client->unread_count++] = request;
    serve(client);
}

void client_hang_up(struct client *client)
{
    client->hung_up = true;
    serve(client);
}

void clients_serve(struct agent *agent)
{
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i]->agent == agent)
            serve(all[i]);
    }
}

static void resend(struct client *client)
{
    client->gated = false;
    if (client->asking)
        uplink_send(client->agent, client->request);
    serve(client);
}

static void publish(struct client *client, enum message_type request, uint32_t vote)
{
    client->page.request = request;
    client->page.vote = vote;
    if (client->task)
        rank_wake(client->task);
}

static void report_step(const struct client *client, uint32_t vote)
{
    struct message report = { .type = MSG_STEP,
                              .slot = client->slot,
                              .id = vote,
                              .step = client->page.step,
                              .a = client->page.busy,
                              .b = client->task && client->task->state == TASK_HUNG };
    message_set_text(&report, world.plan.gpus ? "4000000000" : "");
    uplink_send(client->agent, report);
}

static void obey(struct client *client, const struct message *order)
{
    struct sim_page *page = &client->page;
    if (order->type == MSG_HOLD || order->type == MSG_GLANCE)
        report_step(client, order->id);
    if (order->type == MSG_HOLD)
        page->patience = order->a;
    if (order->type == MSG_TARGET)
        page->target = order->step;
    if (order->type == MSG_HOLD || order->type == MSG_TARGET)
        publish(client, order->type, order->id);
    else if (order->type == MSG_CLEAR)
        publish(client, 0, 0);
    else if (order->type == MSG_RESEND)
        resend(client);
    else if (MSG_IS_REPLY(order->type) && client->asking)
        reply_to(client, order);
}

void clients_obey(struct agent *agent, const struct message *order)
{
    struct client *client;
    for (size_t i = 0; (client = next_of(agent, &i));) {
        if (client->slot == order->slot)
            obey(client, order);
    }
}

void clients_gate(struct agent *agent)
{
    struct client *client;
    for (size_t i = 0; (client = next_of(agent, &i));) {
        client->gated = true;
        publish(client, 0, 0);
    }
}

static void rejoin_rank(const struct client *client)
{
    struct fields room;
    struct message rejoin = { .type = MSG_REJOIN,
                              .slot = client->slot,
                              .id = client->save.id,
                              .step = FINGERPRINT,
                              .a = client->task->rank,
                              .b = world.scenario.tasks };
    message_add(&rejoin, &room, "%s", script_stage_name());
    message_add(&rejoin, &room, "%d", client->standing);
    message_add(&rejoin, &room, "%" PRId64, client->save.step);
    message_add(&rejoin, &room, "%" PRId64, client->save.a);
    message_add(&rejoin, &room, "%" PRId64, client->save.b);
    message_add(&rejoin, &room, "%" PRId64, client->begun);
    uplink_send(client->agent, rejoin);
}

void clients_rejoin(struct agent *agent)
{
    struct client *client;
    for (size_t i = 0; (client = next_of(agent, &i));) {
        struct message stage = { .type = MSG_STAGE_REJOIN, .slot = client->slot };
        message_set_text(&stage, script_stage_name());
        if (client->kind == CLIENT_RANK)
            rejoin_rank(client);
        else if (client->kind == CLIENT_STAGE)
            uplink_send(agent, stage);
        else
            resend(client);
    }
}

void clients_abandon(struct agent *agent)
{
    struct client *client;
    for (size_t i = 0; (client = next_of(agent, &i));) {
        client->gated = false;
        if (client->asking)
            reply_to(client, &(struct message){ .type = MSG_ALONE });
    }
    clients_serve(agent);
}

bool clients_are_waiting(const struct agent *agent)
{
    const struct client *client;
    for (size_t i = 0; (client = next_of(agent, &i));) {
        if (client->asking)
            return true;
    }
    return false;
}
