/* What the site file means for a job in one partition and QOS. Touches no file. */
#ifndef CONFIG_POLICY_H
#define CONFIG_POLICY_H

#include "config/site.h"

#define NO_CAP INT64_MAX

struct limits {
    bool resume;
    int64_t max_resumes; /* or NO_CAP */
    msec_t total_time;   /* or TIME_OFF */
    bool fill;
    msec_t min_fill; /* or TIME_OFF */
};

extern const struct key_row limit_rows[LIMIT_COUNT];

struct policy {
    struct settings defaults;
    struct limits limits;
    const struct site_rule *origin[LIMIT_COUNT]; /* in the site, or NULL */
};

/* Either name may be "". */
void policy_resolve(struct policy *policy, const struct site *site, const char *partition,
                    const char *qos);

/* The shortest hole that a job may take; NEVER if it may take none. */
msec_t policy_fill_floor(const struct policy *policy);

/* Whether a rule of a partition or QOS is for the one with this name. */
bool policy_names(const struct site_rule *rule, const char *name);

struct clause {
    char text[SITE_NAME_MAX + 96];
};

/* "the site allows at most 5 resumes in partition debug". Only for a limit that has an origin. */
struct clause policy_describe(const struct policy *policy, enum limit_id id);

#endif
