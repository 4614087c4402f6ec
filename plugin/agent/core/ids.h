/* A set of processes. A zeroed one is empty. */
#ifndef AGENT_CORE_IDS_H
#define AGENT_CORE_IDS_H

#include "agent/core/host.h"

struct id_set {
    struct process_id *at;
    size_t count;
};

bool set_has(const struct id_set *set, struct process_id id);
/* Returns false if it was there already. */
bool set_add(struct id_set *set, struct process_id id);
void set_clear(struct id_set *set);
bool set_any_alive(const struct id_set *set);
/* The last added first. */
void set_signal(const struct id_set *set, struct host *host, int signal);

#endif
