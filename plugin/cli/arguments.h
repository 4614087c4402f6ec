/* Reads the command line of a subcommand that takes one path. */
#ifndef CLI_ARGUMENTS_H
#define CLI_ARGUMENTS_H

#include <stdbool.h>

enum takes {
    TAKES_JSON = 1 << 0,
    TAKES_PATTERN = 1 << 1,
};

struct arguments {
    const char *path;
    const char *pattern; /* or NULL */
    bool json;
};

/* `what` names the path in messages. On failure it has said what is wrong. */
int arguments_read(int argc, char **argv, const char *what, unsigned takes,
                   struct arguments *arguments);

#endif
