/* The agents that are connected, and their clients. */
#ifndef CORE_BASE_AGENTS_H
#define CORE_BASE_AGENTS_H

#include "coordinator/core/base/out.h"
#include "coordinator/core/types/plan.h"

enum held_term {
    HELD_NONE,
    HELD_TERM,
    HELD_TERM_THAT_HIT, /* its programs got it too */
};

/* What a client that is no rank waits for. */
enum client_wait {
    WAIT_NONE,
    WAIT_TO_RESUBMIT,
    WAIT_FOR_NEXT_CHECK, /* these two, an srun */
    WAIT_FOR_CHECK,
};

struct client {
    struct client *next;
    struct agent *agent;
    uint32_t slot;
    unsigned folder;
    int rank;      /* -1 unless it is one */
    bool deferred; /* its agent sends its request again when we say so */
    enum client_wait wait;
};

struct agent {
    uint32_t id;
    bool lead;
    bool welcomed;
    bool stopping;     /* it greeted us in the middle of a stop */
    bool has_handlers; /* at the last count for a stop */
    bool task_ended;
    bool farewell; /* and not as tasks do on a node that is going down */
    enum held_term term;
    msec_t joined_at;
    msec_t step_end; /* or 0 */
    unsigned ranks;
    struct client *clients;
    char node[NODE_NAME_MAX];
};

struct agents {
    struct agent **by_id;
    size_t room;
    struct agent *lead;
    int limited_steps;
    bool deferring[FOLDERS_MAX];
    msec_t quiet_until;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `agent` is being declared. */
#define EACH_WELCOMED(agents, agent)                                                               \
    for (struct agent *agent = NULL; (agent = agents_after(agents, agent));)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Grows an array by agents' ids, with zeros, until it has `id`. NULL leaves it as it was. */
void *room_for_agent(void *array, size_t *room, size_t item_size, uint32_t id);

struct agent *agents_after(const struct agents *agents, const struct agent *agent);
struct agent *agents_find(const struct agents *agents, uint32_t id);
struct agent *agents_add(struct agents *agents, uint32_t id, const struct message *hello,
                         msec_t now);
/* Its clients must have gone. */
void agents_remove(struct agents *agents, struct agent *agent);
void agents_send(const struct agents *agents, struct out *out, struct message message);

void agent_send(const struct agent *agent, struct out *out, struct message message);
void agent_set_welcomed(struct agent *agent, bool welcomed);
void agent_note_handlers(struct agent *agent, bool any);
void agent_note_task_end(struct agent *agent, int status);
void agent_doubt_farewell(struct agent *agent, bool after_stray);
void agent_set_term(struct agent *agent, enum held_term term);

/* Adds it if it is new. */
struct client *client_in_slot(struct agent *agent, uint32_t slot);
void client_remove(struct client *client);
void client_join(struct client *client, unsigned folder, int rank);
void client_set_wait(struct client *client, enum client_wait wait);
void client_tell(const struct client *client, struct out *out, struct message message);
void client_refuse(const struct client *client, struct out *out, const char *why);

/* Refuses, and tells the log too. */
void agents_complain(struct agents *agents, struct out *out, const struct client *client,
                     const char *format, ...) __attribute__((format(printf, 4, 5)));
void agents_defer(struct agents *agents, struct client *client, unsigned folder);
/* Has the deferred requests sent again, after refusing them if `refusal` is not NULL. */
void agents_resume(struct agents *agents, struct out *out, unsigned folder, const char *refusal);

#endif
