/* The site file. Read as the job's user, and only for jobs that have our options. */
#ifndef CONFIG_SITE_H
#define CONFIG_SITE_H

#include "config/options.h"

/* The plugin tells our programs the file's path in this variable. */
#define SITE_VARIABLE "site"
#define SITE_BYTES_MAX 65536

struct site {
    struct settings defaults;
    msec_t poll_interval;
    msec_t fast_requeue; /* or TIME_OFF */
    msec_t node_mtbf;
    char launchers[VALUE_MAX]; /* names, parted by spaces */
};

/* A missing file is an empty one. On failure `site` holds the built-in values. */
int site_load(struct site *site, const char *path, struct fault *fault);

#endif
