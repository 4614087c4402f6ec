#include "agent/core/ids.h"

#include <stdlib.h>

bool set_has(const struct id_set *set, struct process_id id)
{
    for (size_t i = 0; i < set->count; i++) {
        if (set->at[i].pid == id.pid && set->at[i].born == id.born)
            return true;
    }
    return false;
}

bool set_add(struct id_set *set, struct process_id id)
{
    if (set_has(set, id))
        return false;
    struct process_id *more = realloc(set->at, (set->count + 1) * sizeof *more);
    if (more) {
        set->at = more;
        set->at[set->count++] = id;
    }
    return true;
}

void set_clear(struct id_set *set)
{
    free(set->at);
    *set = (struct id_set){ 0 };
}

bool set_any_alive(const struct id_set *set)
{
    for (size_t i = 0; i < set->count; i++) {
        if (host_is_alive(set->at[i]))
            return true;
    }
    return false;
}

void set_signal(const struct id_set *set, struct host *host, int signal)
{
    for (size_t i = set->count; i-- > 0;) {
        if (host_is_alive(set->at[i]))
            host_signal(host, set->at[i].pid, signal);
    }
}
