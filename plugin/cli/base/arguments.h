/* Reads the command line of a subcommand that takes paths or job ids. */
#ifndef CLI_BASE_ARGUMENTS_H
#define CLI_BASE_ARGUMENTS_H

#include <stdbool.h>
#include <stddef.h>

#include "util/clock.h"

enum takes {
    TAKES_JSON = 1 << 0,
    TAKES_PATTERN = 1 << 1,
    TAKES_OUTPUT = 1 << 2,
    TAKES_WATCH = 1 << 3,
    TAKES_ALL = 1 << 4,
    TAKES_NODE = 1 << 5,
    TAKES_WAITING = 1 << 6, /* --timeout and --no-wait */
    TAKES_FORCE = 1 << 7,
    TAKES_MANY = 1 << 8,    /* any number of paths, or none */
    TAKES_PRUNING = 1 << 9, /* --keep and --dry-run */
};

struct arguments {
    const char *command;
    const char *path;         /* the first */
    const char *const *paths; /* they take the place of argv's first words */
    size_t count;
    size_t typed; /* how many the command line has, of which `paths` may be one owner's share */
    const char *pattern; /* these three may be NULL */
    const char *output;
    const char *node;
    msec_t watch;   /* or 0 */
    msec_t timeout; /* or 0 */
    int64_t keep;   /* or 0 */
    bool dry_run;
    bool json;
    bool all;
    bool no_wait;
    bool force;
};

/* `what` names the path in messages. On failure it has said what is wrong. */
int arguments_read(int argc, char **argv, const char *what, unsigned takes,
                   struct arguments *arguments);

#endif
