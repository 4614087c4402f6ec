/* Reads a process's command from /proc, and runs it again. Runs as the user. */
#include "process/invocation.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/proc.h"
#include "util/text.h"

static void append(struct strings *strings, const char *text)
{
    strings->at = realloc(strings->at, (strings->count + 2) * sizeof *strings->at);
    if (!strings->at || !(strings->at[strings->count++] = strdup(text)))
        abort();
    strings->at[strings->count] = NULL;
}

struct reading {
    struct strings *strings;
    const char *left_out;
};

static bool take(void *context, const char *text)
{
    const struct reading *reading = context;
    if (!reading->left_out || !text_value_of(text, reading->left_out))
        append(reading->strings, text);
    return false;
}

void invocation_read(struct invocation *invocation, pid_t pid, const char *name)
{
    *invocation = (struct invocation){ 0 };
    if (process_read_link(pid, "exe", invocation->program, sizeof invocation->program) < 0)
        return;
    process_each_string(pid, "cmdline", take, &(struct reading){ &invocation->arguments, NULL });
    process_each_string(pid, "environ", take, &(struct reading){ &invocation->environment, name });
}

void invocation_run(struct invocation *invocation, const char *variable)
{
    append(&invocation->environment, variable);
    if (invocation->arguments.at)
        execve(invocation->program, invocation->arguments.at, invocation->environment.at);
}
