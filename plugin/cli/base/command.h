/* The subcommands of `autoresume`. Each takes its own name as argv[0] and returns the exit status.
 */
#ifndef CLI_BASE_COMMAND_H
#define CLI_BASE_COMMAND_H

#include "util/say.h"

enum status {
    STATUS_OK = 0,
    STATUS_NO = 1,        /* there is no such checkpoint */
    STATUS_USAGE = 2,     /* the command line is wrong */
    STATUS_TROUBLE = 3,   /* something could not be read or written */
    STATUS_STUCK = 4,     /* a run is stuck, silent or lost */
    STATUS_REFUSED = 5,   /* a request was not carried out */
    STATUS_TIMED_OUT = 6, /* it is not done yet */
};

/* Says what is wrong, and gives the result to return. errno is kept. */
#define COMPLAIN(result, ...) (say(__VA_ARGS__), (result))

/* Of several runs, the highest counts. */
static inline int status_worse(int a, int b)
{
    return a > b ? a : b;
}

struct command {
    const char *name;
    const char *arguments;
    int (*run)(int argc, char **argv);
    const char *summary;
    const char *details;
};

#define JSON_HELP "  --json               print JSON\n"
#define PATTERN_HELP "  --ckpt-pattern=GLOB  what counts as a checkpoint, as the job was told\n"

extern const struct command command_latest;
extern const struct command command_list;
extern const struct command command_keep;
extern const struct command command_prune;
extern const struct command command_verify;
extern const struct command command_stage;
extern const struct command command_status;
extern const struct command command_history;
extern const struct command command_report;
extern const struct command command_checkpoint;
extern const struct command command_requeue;
extern const struct command command_stop;
extern const struct command command_resume;
extern const struct command command_doctor;
extern const struct command command_run;
extern const struct command command_check;

#endif
