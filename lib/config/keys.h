/* The site file's keys, and where each may stand. */
#ifndef CONFIG_KEYS_H
#define CONFIG_KEYS_H

#include "config/site.h"

enum place {
    PLACE_TOP,
    PLACE_SECTION, /* of one partition or QOS */
    PLACE_DEFAULTS,
    PLACE_LIMITS,
    PLACE_COUNT
};

/* A section's keys are the first two. */
enum top_key {
    KEY_DEFAULTS,
    KEY_LIMITS,
    KEY_PARTITIONS,
    KEY_QOS,
    KEY_ENABLED,
    KEY_SYSLOG,
    KEY_LAUNCHERS,
    KEY_POLL_INTERVAL,
    KEY_FAST_REQUEUE,
    KEY_NODE_MTBF,
    KEY_COUNT
};

extern const struct key_row top_rows[KEY_COUNT];

/* Returns the key's enum top_key, option_id or limit_id, as suits the place. Otherwise the fault
 * names the nearest right key. `parent` is the key above, or NULL. */
int keys_find(enum place place, const char *parent, const char *key, struct fault *fault);

#endif
