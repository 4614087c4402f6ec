/* The site file's keys, and where each may stand. */
#include "config/keys.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "config/policy.h"
#include "config/spelling.h"
#include "util/duration.h"
#include "util/text.h"

#define FIELD(name) offsetof(struct site, name)

/* A start within the requeue's own second fails the job. */
static int value_fast_requeue(const char *text, void *field, struct fault *fault)
{
    msec_t length = TIME_OFF;
    if (strcmp(text, "off") != 0 && (duration_parse(text, &length) < 0 || length < 2 * SECOND))
        return fault_set(fault, EINVAL,
                         "is not a time of 2s or more; write one such as 10s, or off");
    *(msec_t *)field = length;
    return 0;
}

static int value_words(const char *text, void *field, struct fault *fault)
{
    char *words = field;
    (void)fault;
    text_copy(words, VALUE_MAX, text);
    for (char *comma = words; (comma = strchr(comma, ','));)
        *comma = ' ';
    return 0;
}

const struct key_row top_rows[KEY_COUNT] = {
    [KEY_DEFAULTS] = { "defaults", NULL, 0 },
    [KEY_LIMITS] = { "limits", NULL, 0 },
    [KEY_PARTITIONS] = { "partitions", NULL, 0 },
    [KEY_QOS] = { "qos", NULL, 0 },
    [KEY_ENABLED] = { "enabled", value_boolean, FIELD(enabled) },
    [KEY_SYSLOG] = { "syslog", value_boolean, FIELD(syslog) },
    [KEY_LAUNCHERS] = { "launchers", value_words, FIELD(launchers) },
    [KEY_POLL_INTERVAL] = { "poll_interval", value_time, FIELD(poll_interval) },
    [KEY_FAST_REQUEUE] = { "fast_requeue", value_fast_requeue, FIELD(fast_requeue) },
    [KEY_NODE_MTBF] = { "node_mtbf", value_time, FIELD(node_mtbf) },
};

static const struct {
    int count;
    const char *where;
} places[PLACE_COUNT] = {
    [PLACE_TOP] = { KEY_COUNT, "at the top, with no indent" },
    [PLACE_SECTION] = { KEY_LIMITS + 1, "under the name of a partition or QOS" },
    [PLACE_DEFAULTS] = { OPTION_COUNT, "under defaults" },
    [PLACE_LIMITS] = { LIMIT_COUNT, "under limits" },
};

/* NULL for an option that a site may not set. */
static const char *name_of(enum place place, int id)
{
    if (place == PLACE_DEFAULTS)
        return option_rows[id].site ? option_rows[id].name : NULL;
    return place == PLACE_LIMITS ? limit_rows[id].name : top_rows[id].name;
}

struct guess {
    const char *name;
    enum place place;
    size_t distance;
};

static struct guess nearest_in(enum place place, const char *key)
{
    struct guess best = { .place = place, .distance = SIZE_MAX };
    for (int id = 0; id < places[place].count; id++) {
        const char *name = name_of(place, id);
        if (!name)
            continue;
        size_t distance = spelling_distance(key, name);
        /* "keep" is nearer to ckpt-keep than its letters say. */
        bool overlaps = strcasestr(name, key) || strcasestr(key, name);
        if (distance > 2 && strlen(key) > 2 && overlaps)
            distance = 2;
        if (distance < best.distance)
            best = (struct guess){ name, place, distance };
    }
    return best;
}

/* A key of another place is offered only if it is all but what was written: a wrong indent. */
static struct guess nearest(enum place here, const char *key)
{
    struct guess best = nearest_in(here, key);
    for (enum place place = 0; place < PLACE_COUNT; place++) {
        struct guess other = nearest_in(place, key);
        if (other.distance <= 2 && other.distance < best.distance)
            best = other;
    }
    return best;
}

static int refuse(enum place place, const char *parent, const char *key, struct fault *fault)
{
    struct guess guess = nearest(place, key);
    char known[256] = "";
    for (int id = 0; id < places[place].count; id++) {
        if (name_of(place, id))
            text_append(known, sizeof known, "%s%s", *known ? ", " : "", name_of(place, id));
    }
    fault_set(fault, EINVAL, "%.80s %s no key %.80s", parent ? parent : "there",
              parent ? "has" : "is", key);
    for (enum option_id id = 0; place == PLACE_DEFAULTS && id < OPTION_COUNT; id++) {
        if (spelling_same(key, option_rows[id].name))
            return fault_set(fault, EINVAL, "%s, since only a job may give that option; remove it",
                             fault->text);
    }
    if (!strcmp(key, "<<"))
        return fault_set(fault, EINVAL,
                         "%s; YAML's merge is not read, so write the keys out, or give the whole "
                         "body as *ANCHOR",
                         fault->text);
    if (place == PLACE_TOP && (!strcmp(key, "option") || !strcmp(key, "config")))
        return fault_set(fault, EINVAL, "%s; %s= belongs on our line in plugstack.conf",
                         fault->text, key);
    if (guess.place != place)
        return fault_set(fault, EINVAL, "%s; %s belongs %s", fault->text, guess.name,
                         places[guess.place].where);
    return fault_set(fault, EINVAL, "%s; the nearest is %s (the keys here are %s)", fault->text,
                     guess.name, known);
}

int keys_find(enum place place, const char *parent, const char *key, struct fault *fault)
{
    for (int id = 0; id < places[place].count; id++) {
        if (name_of(place, id) && spelling_same(key, name_of(place, id)))
            return id;
    }
    return refuse(place, parent, key, fault);
}
