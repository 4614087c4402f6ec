#include "coordinator/core/base/agents.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "util/text.h"

struct agent *agents_after(const struct agents *agents, const struct agent *agent)
{
    for (size_t id = agent ? agent->id + 1 : 0; id < agents->room; id++) {
        if (agents->by_id[id] && agents->by_id[id]->welcomed)
            return agents->by_id[id];
    }
    return NULL;
}

struct agent *agents_find(const struct agents *agents, uint32_t id)
{
    return id < agents->room ? agents->by_id[id] : NULL;
}

void *room_for_agent(void *array, size_t *room, size_t item_size, uint32_t id)
{
    if (id < *room)
        return array;
    size_t more = 2 * (size_t)id + 8;
    char *grown = reallocarray(array, more, item_size);
    if (!grown)
        return NULL;
    memset(grown + *room * item_size, 0, (more - *room) * item_size);
    *room = more;
    return grown;
}

struct agent *agents_add(struct agents *agents, uint32_t id, const struct message *hello,
                         msec_t now)
{
    struct agent **by_id = room_for_agent(agents->by_id, &agents->room, sizeof(struct agent *), id);
    if (!by_id)
        return NULL;
    agents->by_id = by_id;
    struct agent *agent = malloc(sizeof *agent);
    if (!agent)
        return NULL;
    bool has_limit = hello->step > 0 && hello->step < now + DURATION_MAX;
    *agent = (struct agent){ .id = id,
                             .lead = hello->a && !agents->lead,
                             .stopping = hello->b == PAUSE_PAUSED || hello->b == PAUSE_DRAINING,
                             .joined_at = now,
                             .step_end = has_limit ? hello->step : 0 };
    text_copy(agent->node, sizeof agent->node, message_field(hello, 1));
    agents->limited_steps += has_limit;
    if (agent->lead)
        agents->lead = agent;
    return agents->by_id[id] = agent;
}

void agents_remove(struct agents *agents, struct agent *agent)
{
    agents->limited_steps -= agent->step_end != 0;
    if (agent == agents->lead)
        agents->lead = NULL;
    agents->by_id[agent->id] = NULL;
    free(agent);
}

void agents_send(const struct agents *agents, struct out *out, struct message message)
{
    EACH_WELCOMED (agents, agent)
        agent_send(agent, out, message);
}

void agent_send(const struct agent *agent, struct out *out, struct message message)
{
    emit(out, (struct action){ ACTION_SEND, .send = { agent->id, &message } });
}

void agent_set_welcomed(struct agent *agent, bool welcomed)
{
    agent->welcomed = welcomed;
}

void agent_note_handlers(struct agent *agent, bool any)
{
    agent->has_handlers = any;
}

/* As a node goes down, its agent may outlive its task by a moment. */
void agent_note_task_end(struct agent *agent, int status)
{
    agent->task_ended = true;
    agent->farewell = !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
}

/* A node that shuts down sends SIGTERM to all, and the task may end before we know whose it was. */
void agent_doubt_farewell(struct agent *agent, bool after_stray)
{
    agent->farewell &= !after_stray && agent->term == HELD_NONE;
}

void agent_set_term(struct agent *agent, enum held_term term)
{
    agent->term = term;
}

struct client *client_in_slot(struct agent *agent, uint32_t slot)
{
    struct client *client = agent->clients;
    while (client && client->slot != slot)
        client = client->next;
    if (!client && (client = malloc(sizeof *client))) {
        *client =
            (struct client){ .next = agent->clients, .agent = agent, .slot = slot, .rank = -1 };
        agent->clients = client;
    }
    return client;
}

void client_remove(struct client *client)
{
    struct client **place = &client->agent->clients;
    while (*place != client)
        place = &(*place)->next;
    *place = client->next;
    client->agent->ranks -= client->rank >= 0;
    free(client);
}

void client_join(struct client *client, unsigned folder, int rank)
{
    client->folder = folder;
    client->rank = rank;
    client->agent->ranks += rank >= 0;
}

void client_set_wait(struct client *client, enum client_wait wait)
{
    client->wait = wait;
}

void client_tell(const struct client *client, struct out *out, struct message message)
{
    message.slot = client->slot;
    agent_send(client->agent, out, message);
}

void client_refuse(const struct client *client, struct out *out, const char *why)
{
    struct message refusal = { .type = MSG_REFUSED };
    message_set_text(&refusal, why);
    client_tell(client, out, refusal);
}

void agents_complain(struct agents *agents, struct out *out, const struct client *client,
                     const char *format, ...)
{
    char why[FAULT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    /* A thousand ranks that make one mistake get one line. */
    if (out->now >= agents->quiet_until)
        tell(out, "%s", why);
    agents->quiet_until = out->now + SECOND;
    client_refuse(client, out, why);
}

void agents_defer(struct agents *agents, struct client *client, unsigned folder)
{
    client->folder = folder;
    client->deferred = agents->deferring[folder] = true;
}

void agents_resume(struct agents *agents, struct out *out, unsigned folder, const char *refusal)
{
    if (!agents->deferring[folder])
        return;
    agents->deferring[folder] = false;
    EACH_WELCOMED (agents, agent) {
        for (struct client *client = agent->clients; client; client = client->next) {
            if (!client->deferred || client->folder != folder)
                continue;
            client->deferred = false;
            if (refusal)
                client_refuse(client, out, refusal);
            client_tell(client, out, (struct message){ .type = MSG_RESEND });
        }
    }
}
