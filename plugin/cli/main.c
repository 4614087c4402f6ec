/* The `autoresume` command: finds the subcommand and runs it. Runs as whoever calls it. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "cli/base/command.h"
#include "config/spelling.h"
#include "util/say.h"
#include "util/text.h"

static const struct command *const COMMANDS[] = {
    &command_status,     &command_history, &command_report, &command_list,
    &command_latest,     &command_keep,    &command_prune,  &command_verify,
    &command_checkpoint, &command_requeue, &command_stop,   &command_resume,
    &command_stage,      &command_doctor,  &command_run,    &command_check,
};

static void print_help(FILE *out)
{
    fputs("Usage: autoresume COMMAND [ARGUMENT]...\n\n", out);
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++)
        fprintf(out, "  %-11s %s\n", COMMANDS[i]->name, COMMANDS[i]->summary);
    fputs("\n  --help      Print this, or after a command, its arguments\n"
          "  --version   Print the version\n",
          out);
}

static bool is_help(const char *argument)
{
    return strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0;
}

static int describe(const struct command *command)
{
    printf("Usage: autoresume %s %s\n%s.\n\n%s", command->name, command->arguments,
           command->summary, command->details);
    return STATUS_OK;
}

static int run(const struct command *command, int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        if (is_help(argv[i]))
            return describe(command);
    }
    return command->run(argc, argv);
}

/* Says what is wrong if there is none. */
static const struct command *find(const char *name)
{
    const struct command *near = NULL;
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (strcmp(name, COMMANDS[i]->name) == 0)
            return COMMANDS[i];
        if (spelling_distance(name, COMMANDS[i]->name) <= 1)
            near = COMMANDS[i];
    }
    if (near)
        say("there is no command '%s'; did you mean %s?", name, near->name);
    else
        say("there is no command '%s'; see autoresume --help", name);
    return NULL;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return STATUS_USAGE;
    }
    bool helping = is_help(argv[1]) || strcmp(argv[1], "help") == 0;
    if (helping && argc == 2) {
        print_help(stdout);
        return STATUS_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        puts("autoresume " PACKAGE_VERSION);
        return STATUS_OK;
    }
    const struct command *command = find(argv[helping ? 2 : 1]);
    if (!command)
        return STATUS_USAGE;
    return helping ? describe(command) : run(command, argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    return COMPLAIN(STATUS_TROUBLE, "cannot write the output: %s", strerror(errno));
}
