/* Ranks and commands on this node. */
#ifndef AGENT_CORE_CLIENTS_H
#define AGENT_CORE_CLIENTS_H

#include "agent/core/host.h"
#include "config/stage.h"

struct agent;

enum client_kind {
    CLIENT_NEW,
    CLIENT_ATTACHING,
    CLIENT_RANK,
    CLIENT_STAGE
};

enum client_line {
    LINE_OPEN,
    LINE_GATED, /* the coordinator is not ready for it, so it must not be read */
    LINE_CLOSED
};

struct client {
    struct client *next;
    uint32_t slot;
    struct process_id id;
    enum client_kind kind;
    enum client_line line;
    struct page *page;
    bool is_srun; /* that waits to exit */
    /* All that a restarted coordinator needs to be told. */
    char stage[STAGE_MAX + 1];
    char folder[2 * STAGE_MAX]; /* of its own dir=, below the job's; or empty */
    int64_t begun; /* 1 more than the step of its last MSG_BEGIN that was answered, or 0 */
    int64_t rank, world_size, fingerprint;
    enum standing standing;
    struct message save; /* the last MSG_GO or MSG_FOLDER, without its text */
    char *request;       /* the encoded request that awaits a reply, or NULL */
};

struct clients {
    struct client *first; /* the newest */
    uint32_t last_slot;
    msec_t limit; /* by the wall clock, or 0 */
};

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name. */
#define EACH_CLIENT(c, agent) for (struct client *c = (agent)->clients.first; c; c = c->next)

static inline bool client_is_live_rank(const struct client *client)
{
    return client->kind == CLIENT_RANK && client->line != LINE_CLOSED;
}

/* The host owns a client's memory, and gets it back from clients_take_closed. */
void clients_add(struct agent *agent, struct client *client, struct process_id id);
struct client *clients_take_closed(struct agent *agent);

/* `request` is NULL if the client has gone. */
void clients_serve(struct agent *agent, struct client *client, struct message *request);
void clients_obey(struct agent *agent, const struct message *order);
void clients_set_limit(struct agent *agent, msec_t limit);

/* The coordinator is lost; another has come; none will. */
void clients_gate(struct agent *agent);
void clients_rejoin(struct agent *agent);
void clients_abandon(struct agent *agent);

bool clients_are_waiting(const struct agent *agent);

#endif
