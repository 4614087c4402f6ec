/* Catches a script that submits itself again while we are already continuing its job. Runs as the
 * user, in sbatch. Slurm shows a plugin no script, so this finds it before sbatch does. */
#include "nested/resubmit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "launch/launch.h"
#include "nested/script.h"
#include "nested/words.h"
#include "process/invocation.h"
#include "protocol/local.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/proc.h"
#include "util/say.h"
#include "util/text.h"

#define SUBMITS_NOTHING "@(-h|--help|--usage|-V|--version|--test-only)"
#define DESCRIPTOR "@(/dev/stdin|/@(dev|proc/self)/fd/+([0-9]))"

/* Options whose value could pass for the script. */
#define TAKES_A_NAME                                                                               \
    "@(-[JioeFwx]|--@(job-name|comment|input|output|error|nodefile|nodelist|exclude|bbf|"          \
    "export-file))"

#define INPUT_MAX ((off_t)512 << 20) /* more than any sbatch takes */

struct outer_job {
    char socket[LOCAL_NAME_MAX];
    char script[PATH_MAX];
};

/* Scripts often clear their variables before they submit, but /proc has those they began with. */
static bool find_outer_job(struct outer_job *job)
{
    struct process process = { .parent_pid = getpid() };
    while (process_read(process.parent_pid, &process) == 0) {
        if (process_variable(process.id.pid, VAR_SOCKET, job->socket, sizeof job->socket) &&
            process_variable(process.id.pid, VAR_SCRIPT, job->script, sizeof job->script))
            return true;
    }
    return false;
}

/* Any plugin may add options, so a word after one is known for the script only by what it names. */
static bool is_script(char *const *word)
{
    struct stat status;
    bool may_be_value = word[-1][0] == '-' && !strchr(word[-1], '=') && strcmp(word[-1], "--") != 0;
    if (!may_be_value || word_matches(*word, DESCRIPTOR))
        return true;
    return script_exists(*word) || (stat(*word, &status) == 0 && S_ISFIFO(status.st_mode));
}

/* What the new job would run, or NULL if there is to be none. */
static char *const *find_command(char **arguments)
{
    static char *wrapped[] = { "sh", "-c", NULL, NULL };
    static char *const from_input[] = { "/dev/stdin", NULL };
    for (char **word = arguments + 1; *word; word++) {
        if (word_matches(*word, SUBMITS_NOTHING))
            return NULL;
        if (text_starts_with(*word, "--wrap="))
            wrapped[2] = *word + strlen("--wrap=");
        else if (!strcmp(*word, "--wrap") && word[1])
            wrapped[2] = *++word;
        else if (word_matches(*word, TAKES_A_NAME) && word[1])
            word++;
        else if (**word != '-' && strcmp(*word, ":") != 0 && is_script(word))
            return word;
    }
    return wrapped[2] ? wrapped : from_input;
}

static int copy_input(int from, int to)
{
    char data[16384];
    for (off_t total = 0; total <= INPUT_MAX;) {
        ssize_t length = TEMP_FAILURE_RETRY(read(from, data, sizeof data));
        if (length <= 0 || files_write_all(to, data, (size_t)length) < 0)
            return length == 0 ? 0 : -1;
        total += length;
    }
    errno = EFBIG;
    return -1;
}

/* A pipe can be read only once, so sbatch gets a copy in its place. */
static void make_rereadable(const char *path)
{
    int fd = (int)strtol(basename(path), NULL, 10);
    int copy = memfd_create("script", MFD_CLOEXEC);
    bool is_copied = copy >= 0 && copy_input(fd, copy) == 0;
    if (!is_copied || lseek(copy, 0, SEEK_SET) < 0 || dup2(copy, fd) < 0) {
        say("cannot read the script from %s: %s; no job is submitted. Give sbatch a file", path,
            strerror(errno));
        exit(EXIT_FAILURE);
    }
    close(copy);
}

/* The batch script may be only a wrapper. Returns when the oldest shell above us began whose script
 * the command repeats, or 0. */
static uint64_t find_repeated_caller(char *const *command)
{
    static struct invocation caller;
    uint64_t born = 0;
    for (struct process process = { .parent_pid = getppid() };
         process_read(process.parent_pid, &process) == 0;) {
        invocation_read(&caller, process.id.pid, NULL);
        const char *script = caller.arguments.at ? script_of_shell(caller.arguments.at) : NULL;
        if (script && script_is_repeated(script, command))
            born = process.id.born;
    }
    return born;
}

static bool is_refused(const char *socket, uint64_t caller_born)
{
    static struct packet reply;
    struct message request = { .type = MSG_RESUBMIT, .a = (int64_t)caller_born };
    int fd = local_connect(socket);
    bool refused =
        fd >= 0 && local_call(fd, &request, &reply, NULL) == 0 && reply.message.type == MSG_REFUSED;
    files_close(fd);
    if (refused)
        say("the script submits itself again, but %s; no new job is submitted",
            message_field(&reply.message, 0));
    return refused;
}

bool resubmit_is_needless(void)
{
    static struct outer_job job;
    static struct invocation typed;
    if (!find_outer_job(&job))
        return false;
    invocation_read(&typed, getpid(), NULL);
    char *const *command = typed.arguments.at ? find_command(typed.arguments.at) : NULL;
    if (!command)
        return false;
    if (word_matches(*command, DESCRIPTOR) && !script_exists(*command))
        make_rereadable(*command);
    if (script_is_repeated(job.script, command))
        return is_refused(job.socket, 0);
    uint64_t caller_born = find_repeated_caller(command);
    return caller_born && is_refused(job.socket, caller_born);
}
