/* `autoresume stage`: runs a command with a folder of its own, unless it has already succeeded.
 * Runs as the job's user. */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/lookup/inventory.h"
#include "config/stage.h"
#include "protocol/local.h"
#include "protocol/variables.h"
#include "shims/shims.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

static struct packet reply;
static bool terminated;  /* we have passed SIGTERM on */
static bool interrupted; /* by Ctrl-C, or a SIGINT that we have passed on */

static void export(const char *name, const char *value)
{
    variables_export(variables_set_own, NULL, name, value);
}

/* With nobody to ask, the command still must not see another stage's checkpoints. */
static int run_unsupervised(const char *name, char **command)
{
    char dir[PATH_MAX];
    const char *base = getenv(VAR_DIR);
    if (files_join(dir, base && *base ? base : DEFAULT_LOCAL_DIR, name) < 0)
        return COMPLAIN(STATUS_USAGE,
                        "the folder of stage %s has too long a path; shorten the name", name);
    say("stage %s is not in a job that we watch over, so it runs once and is not recorded", name);
    struct inventory inventory;
    struct fault fault;
    if (inventory_take(dir, -1, NULL, false, &inventory, &fault) < 0) {
        say("%s", fault.text);
        inventory_free(&inventory);
        return STATUS_TROUBLE;
    }
    export(VAR_DIR, inventory.dir);
    export(VAR_CHECKPOINT, inventory.latest ? inventory.latest->checkpoint.path : "");
    export(VAR_STAGE, name);
    execute(command);
}

/* A signal that Slurm or a terminal sent has reached the command too. One meant for us alone, as
 * `kill $!` or `timeout` sends, is passed on. */
static int await_command(pid_t child, const sigset_t *signals)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t info;
        int signal = sigwaitinfo(signals, &info);
        interrupted |= signal == SIGINT && info.si_code == SI_KERNEL;
        bool sent = signal > 0 && signal != SIGCHLD && info.si_code == SI_USER;
        if (sent && getpgid(info.si_pid) == getpgrp()) {
            kill(child, signal);
            terminated |= signal == SIGTERM;
            interrupted |= signal == SIGINT;
        }
    }
    return status;
}

static int run_once(const char *name, char **command)
{
    static const int held[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2 };
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(held); i++)
        sigaddset(&signals, held[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        export(VAR_DIR, message_field(&reply.message, 0));
        export(VAR_CHECKPOINT, message_field(&reply.message, 1));
        export(VAR_RUN_ID, message_field(&reply.message, 2));
        export(VAR_STAGE, name);
        execute(command);
    }
    if (child < 0)
        say("cannot start stage %s: %s", name, strerror(errno));
    int status = child < 0 ? W_EXITCODE(STATUS_TROUBLE, 0) : await_command(child, &signals);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return status;
}

static int ask(int fd, const struct message *request)
{
    return local_call(fd, request, &reply, NULL) < 0 ? MSG_ALONE : reply.message.type;
}

static int64_t hash_command(char **command)
{
    int64_t sums[2] = { 0 };
    for (; *command; command++) {
        sums[1] = text_hash(*command, strlen(*command));
        sums[0] = text_hash((const char *)sums, sizeof sums);
    }
    return sums[0];
}

static int run_supervised(int fd, const char *name, char **command)
{
    struct message open = { .type = MSG_STAGE_OPEN, .a = hash_command(command) };
    message_set_text(&open, name);
    int answer = ask(fd, &open);
    if (answer == MSG_ALONE)
        return run_unsupervised(name, command);
    int status = 0;
    while (answer == MSG_STAGE_RUN) {
        status = run_once(name, command);
        if (terminated) /* whatever its status, it was cut short, and a trap waits for us */
            return 128 + SIGTERM;
        if (interrupted) { /* it is neither done nor to be run again, and the shell must see why */
            raise(SIGINT);
            return 128 + SIGINT;
        }
        answer = ask(fd, &(struct message){ .type = MSG_STAGE_ENDED, .a = status });
    }
    if (answer == MSG_REFUSED)
        return COMPLAIN(STATUS_TROUBLE, "stage %s: %s", name, message_field(&reply.message, 0));
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run_stage(int argc, char **argv)
{
    struct fault fault;
    if (argc < 4 || strcmp(argv[2], "--") != 0)
        return COMPLAIN(STATUS_USAGE, "write: autoresume stage NAME -- COMMAND [ARGUMENT]...");
    const char *name = argv[1];
    const char *outer = getenv(VAR_STAGE);
    if (stage_check_name(name, &fault) < 0)
        return COMPLAIN(STATUS_USAGE, "%s", fault.text);
    if (outer && *outer)
        return COMPLAIN(
            STATUS_USAGE,
            "stage %s is inside stage %s; stages do not nest, so put one after the other", name,
            outer);
    const char *socket = getenv(VAR_SOCKET);
    int fd = socket && *socket ? local_connect(socket) : -1;
    return fd < 0 ? run_unsupervised(name, argv + 3) : run_supervised(fd, name, argv + 3);
}

const struct command command_stage = {
    "stage",
    "NAME -- COMMAND [ARGUMENT]...",
    run_stage,
    "In a job's script, run a command in a folder of its own, until it has succeeded once",
    "The command gets DIR/NAME as AUTORESUME_CKPT_DIR, and that folder's newest checkpoint as\n"
    "AUTORESUME_CHECKPOINT. Exits as the command does, or 0 if it is skipped.\n",
};
