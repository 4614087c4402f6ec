/* Gives the user's command the facts and a message. Runs as the job's user. */
#include "coordinator/notice.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "coordinator/files/go_on.h"
#include "launch/job_programs.h"
#include "launch/notifier.h"
#include "launch/quote.h"
#include "process/child.h"
#include "util/duration.h"
#include "util/files.h"
#include "util/text.h"

#define PREFIX "AUTORESUME_NOTIFY_"
#define LOOK_GAP (SECOND / 20)
#define OUTPUT_KEPT 256

struct line {
    char text[SAY_MAX];
};

/* A job's name or folder must not forge a line of a mail. */
__attribute__((format(printf, 1, 2))) static struct line line_of(const char *format, ...)
{
    struct line line;
    va_list args;
    va_start(args, format);
    vsnprintf(line.text, sizeof line.text, format, args);
    va_end(args);
    text_make_printable(line.text);
    return line;
}

static bool is_stuck(const struct notice *notice)
{
    return !strcmp(notice->event, NOTICE_STUCK);
}

static struct line job_label(void)
{
    const struct whereabouts *where = &coordinator.folders.where;
    return where->array_job > 0
               ? line_of("%" PRId64 "_%" PRId64, where->array_job, where->array_task)
               : line_of("%" PRIu32, coordinator.plan.job);
}

static struct line subject_of(const struct notice *notice)
{
    const char *name = coordinator.folders.where.name;
    return line_of("job %s%s%s%s %s", job_label().text, *name ? " (" : "", name, *name ? ")" : "",
                   is_stuck(notice)                    ? "makes no progress"
                   : !strcmp(notice->ending, "failed") ? "has failed"
                                                       : "has ended unfinished");
}

static void add_number(struct job_environment *environment, const char *name, int64_t number)
{
    job_environment_add(environment, name, number < 0 ? "" : line_of("%" PRId64, number).text);
}

static void add_facts(struct job_environment *environment, const struct notice *notice)
{
    const struct whereabouts *where = &coordinator.folders.where;
    job_environment_add(environment, PREFIX "EVENT", notice->event);
    job_environment_add(environment, PREFIX "SUBJECT", subject_of(notice).text);
    job_environment_add(environment, PREFIX "REASON", line_of("%s", notice->reason).text);
    job_environment_add(environment, PREFIX "ENDING", notice->ending);
    job_environment_add(environment, PREFIX "JOB", job_label().text);
    job_environment_add(environment, PREFIX "NAME", line_of("%s", where->name).text);
    job_environment_add(environment, PREFIX "CLUSTER", coordinator.folders.job.cluster);
    job_environment_add(environment, PREFIX "NODES", where->nodes);
    job_environment_add(environment, PREFIX "DIR", coordinator.plan.dir);
    add_number(environment, PREFIX "ATTEMPT", coordinator.plan.attempt);
    add_number(environment, PREFIX "STEP", notice->step);
    add_number(environment, PREFIX "SAVED_STEP", notice->saved_step);
}

static void write_row(int fd, const char *label, const char *value)
{
    if (*value)
        dprintf(fd, "%-12s%s\n", label, line_of("%s", value).text);
}

/* Never the job's own command, which may hold secrets, and this may go to a chat. */
static void write_advice(int fd, const struct notice *notice)
{
    struct words words = { .text = "autoresume" };
    bool can_resume = go_on_origin()->by_sbatch && *go_on_origin()->start &&
                      strcmp(notice->ending, "refused") != 0;
    words_add(&words, can_resume && !is_stuck(notice) ? "resume" : "status");
    words_add(&words, *coordinator.plan.dir ? coordinator.plan.dir : job_label().text);
    dprintf(fd, "\n%s\n",
            is_stuck(notice) ? "It keeps its nodes meanwhile. See its log, and:"
                             : "See its log. To go on:");
    dprintf(fd, "    %s\n", line_of("%s", words.text).text);
}

/* In a file, so that a command that does not read cannot block us. */
static int write_message(const struct notice *notice)
{
    int fd = memfd_create("notice", MFD_CLOEXEC);
    if (fd < 0)
        return -1;
    dprintf(fd, "autoresume: %s\n\n", subject_of(notice).text);
    write_row(fd, "Why", notice->reason);
    write_row(fd, "Cluster", coordinator.folders.job.cluster);
    write_row(fd, "Nodes", coordinator.folders.where.nodes);
    write_row(fd, "Folder", coordinator.plan.dir);
    write_row(fd, "Attempt", line_of("%" PRIu32, coordinator.plan.attempt).text);
    if (notice->step >= 0)
        write_row(fd, "Step", line_of("%" PRId64, notice->step).text);
    if (notice->saved_step >= 0)
        write_row(fd, "Checkpoint", line_of("step %" PRId64, notice->saved_step).text);
    write_advice(fd, notice);
    lseek(fd, 0, SEEK_SET);
    return fd;
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = { 0 };
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* Keeps the start of its output. A child of its own, such as sendmail's, may hold that open. */
static bool await_exit(const struct child *child, const _Atomic msec_t *deadline,
                       char output[OUTPUT_KEPT])
{
    for (bool is_over = false; !is_over && clock_now() < *deadline;) {
        char data[4096];
        is_over = has_exited(child->pid);
        ssize_t got = child_read(child, data, sizeof data, clock_now() + (is_over ? 0 : LOOK_GAP));
        if (got > 0)
            text_append(output, OUTPUT_KEPT, "%.*s", (int)got, data);
        else if (got == 0 && !is_over)
            clock_sleep(LOOK_GAP / 10);
    }
    return has_exited(child->pid);
}

static int finish(const struct child *child, const char *path, const _Atomic msec_t *deadline,
                  struct fault *fault)
{
    char output[OUTPUT_KEPT] = "";
    msec_t began = clock_now();
    bool in_time = await_exit(child, deadline, output);
    int status = child_end(child, 0);
    output[strcspn(output, "\n")] = '\0';
    if (!in_time)
        return fault_set(fault, ETIMEDOUT, "%s was still running after %s, and was killed", path,
                         duration_show(clock_now() - began).text);
    if (status == 0)
        return 0;
    return fault_set(fault, EIO, "%s %s %d%s%s", path,
                     WIFEXITED(status) ? "ended with exit code" : "was killed by signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                     *output ? ": " : "", output);
}

static int run(const struct notifier *notifier, const struct notice *notice,
               const _Atomic msec_t *deadline, struct fault *fault)
{
    struct child child;
    struct job_environment environment;
    job_environment_begin(&environment);
    add_facts(&environment, notice);
    struct spawn spawn = { .arguments = notifier->command.words,
                           .variables = environment.variables,
                           .input = write_message(notice),
                           .errors = -1,
                           .own_group = true };
    int result = spawn.input >= 0 && child_start(&child, spawn) == 0
                     ? finish(&child, notifier->path, deadline, fault)
                     : fault_errno(fault, "cannot run %s", notifier->path);
    files_close(spawn.input);
    job_environment_free(&environment);
    return result;
}

void notice_send(const struct notice *notice, const _Atomic msec_t *deadline, sayer *tell)
{
    struct notifier notifier;
    struct fault fault;
    struct folder_job job = { .work_dir = coordinator.folders.work_dir };
    folder_find_user(&job);
    if (notifier_find(&notifier, &coordinator.plan.settings, &job, &fault) == 0 &&
        run(&notifier, notice, deadline, &fault) == 0)
        tell("%s was told that %s", notifier.path, subject_of(notice).text);
    else
        tell("the notice that %s may not have gone out: %s", subject_of(notice).text, fault.text);
    split_free(&notifier.command);
}
