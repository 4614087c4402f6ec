/* The decisions of an agent, which is the parent of one task or of a batch script. They have no
 * clock, and reach the world only through host.h. Each machine is written only by its own file. */
#ifndef AGENT_CORE_AGENT_H
#define AGENT_CORE_AGENT_H

#include "agent/core/child.h"
#include "agent/core/clients.h"
#include "agent/core/handlers.h"
#include "agent/core/pause.h"
#include "agent/core/signals.h"
#include "agent/core/standalone.h"
#include "agent/core/term.h"
#include "agent/core/uplink.h"

enum role {
    AS_BATCH,
    AS_STEP,
    AS_SRUN, /* or below a shell, in a job, by `autoresume run` */
    AS_STANDALONE
};

/* What never changes. */
struct setup {
    enum role role;
    bool by_command; /* `autoresume run` started us, and not the plugin */
    pid_t pid, child;
    pid_t script; /* the batch script, if `autoresume run` found it above; or 0 */
    const char *node;
    int64_t rank, world_size; /* of its task in the step */
    msec_t step_end;          /* by the wall clock, or 0 */
};

struct agent {
    struct host *host;
    struct setup setup;
    struct uplink uplink;
    struct child child;
    struct clients clients;
    struct handlers handlers;
    struct pausing pause;
    struct term term;
    struct standalone standalone;
    struct signals signals;
};

static inline bool agent_leads(const struct agent *agent)
{
    return agent->setup.role != AS_STEP;
}

/* Its child is the user's script or command, and not a task or an srun. */
static inline bool agent_runs_script(const struct agent *agent)
{
    return agent->setup.role == AS_BATCH || agent->setup.by_command;
}

static inline bool agent_was_interrupted(const struct agent *agent, msec_t since)
{
    return agent->signals.interrupted_at && agent->signals.interrupted_at > since;
}

static inline bool agent_has_client(const struct agent *agent, pid_t pid, enum client_kind kind)
{
    EACH_CLIENT (client, agent) {
        if (client->id.pid == pid && client->kind == kind)
            return true;
    }
    return false;
}

void agent_init(struct agent *agent, struct host *host, const struct setup *setup);
void agent_reap(struct agent *agent, int status, msec_t now);

/* Due after each batch of events, and at the time that agent_wake gives. */
void agent_tick(struct agent *agent, msec_t now);
msec_t agent_wake(const struct agent *agent);

#endif
