/* The site file. Read as the job's user, and only for jobs that have our options. */
#ifndef CONFIG_SITE_H
#define CONFIG_SITE_H

#include "config/options.h"

/* The plugin tells our programs the file's path in this variable. */
#define SITE_VARIABLE "site"
#define SITE_BYTES_MAX 65536
#define SITE_RULES_MAX 4096
#define SITE_NAME_MAX 128

/* A later one overrides an earlier. */
enum scope {
    SCOPE_SITE,
    SCOPE_PARTITION,
    SCOPE_QOS,
    SCOPE_COUNT
};

enum limit_id {
    LIMIT_RESUME,
    LIMIT_MAX_RESUMES,
    LIMIT_TOTAL_TIME,
    LIMIT_FILL,
    LIMIT_MIN_FILL,
    LIMIT_COUNT
};

/* A key at the top of the file, or below `limits`. */
struct key_row {
    const char *name;
    value_parser *parse; /* NULL: it holds further keys */
    size_t offset;       /* in struct site, or in struct limits */
};

/* One line below `defaults` or `limits`. Its value is known to be good. */
struct site_rule {
    enum scope scope;
    char name[SITE_NAME_MAX]; /* of the partition or QOS */
    bool is_limit;
    unsigned id; /* an enum limit_id, or else an enum option_id */
    char *value;
    size_t line;
    size_t name_line; /* where the partition or QOS is named */
};

struct site {
    bool enabled;
    bool syslog;
    msec_t poll_interval;
    msec_t fast_requeue; /* or TIME_OFF */
    msec_t node_mtbf;
    char launchers[VALUE_MAX]; /* names, parted by spaces */
    struct site_rule *rules;
    size_t rule_count;
};

/* A missing file is an empty one. On failure `site` holds the built-in values. */
int site_load(struct site *site, const char *path, struct fault *fault);
void site_free(struct site *site);

#endif
