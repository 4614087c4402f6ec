/* Reads a process's command from /proc, and runs it again. Runs as the user. */
#include "process/invocation.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

static void append(struct strings *strings, const char *text)
{
    strings->at = realloc(strings->at, (strings->count + 2) * sizeof *strings->at);
    if (!strings->at || !(strings->at[strings->count++] = strdup(text)))
        abort();
    strings->at[strings->count] = NULL;
}

static void read_strings(struct strings *strings, pid_t pid, const char *part, const char *skip)
{
    char path[64];
    text_format(path, sizeof path, "/proc/%d/%s", pid, part);
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t size = 0;
    while (file && getdelim(&text, &size, '\0', file) > 0) {
        if (!skip || !text_starts_with(text, skip) || text[strlen(skip)] != '=')
            append(strings, text);
    }
    free(text);
    if (file)
        fclose(file);
}

/* /proc has the environment that the process started with, whatever it has set since. */
void invocation_read(struct invocation *invocation, pid_t pid, const char *name)
{
    char link[64];
    *invocation = (struct invocation){ 0 };
    text_format(link, sizeof link, "/proc/%d/exe", pid);
    if (readlink(link, invocation->program, sizeof invocation->program - 1) < 0)
        return;
    read_strings(&invocation->arguments, pid, "cmdline", NULL);
    read_strings(&invocation->environment, pid, "environ", name);
}

void invocation_run(struct invocation *invocation, const char *variable)
{
    append(&invocation->environment, variable);
    if (invocation->arguments.at)
        execve(invocation->program, invocation->arguments.at, invocation->environment.at);
}
