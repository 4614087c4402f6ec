/* The agent's own process and its two children: their signals, their starts and their ends. Runs as
 * the job's user. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/edge.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define LEFTOVER_PATIENCE (SECOND / 2) /* for a tee to write its last lines */

pid_t host_parent(struct host *host)
{
    (void)host;
    return getppid();
}

struct tree host_read_tree(struct host *host)
{
    struct tree tree;
    tree_read(&tree, host->coordinator);
    EACH_PROCESS (process, tree) {
        if (exits_is_held(process->id.pid))
            process->caught = 0;
    }
    return tree;
}

void host_signal(struct host *host, pid_t pid, int signal)
{
    (void)host;
    kill(pid, signal);
}

size_t host_signal_all(struct host *host, int signal)
{
    struct tree tree = host_read_tree(host);
    EACH_PROCESS (process, tree)
        kill(process->id.pid, signal);
    free(tree.at);
    return tree.count;
}

/* Not every process tracker finds a process whose parents have gone. */
void host_kill_leftovers(struct host *host)
{
    msec_t patience = clock_now() + LEFTOVER_PATIENCE;
    for (bool last = false; !last; clock_sleep(SECOND / 50)) {
        last = clock_now() >= patience;
        if (host_signal_all(host, last ? SIGKILL : 0) == 0)
            break;
    }
}

void family_close_channel(struct host *host)
{
    files_close(host->channel);
    host->channel = -1;
}

static void send_variable(void *host, const char *name, const char *value)
{
    dprintf(((struct host *)host)->channel, "%s%s%s%c", name, value ? "=" : "", value ? value : "",
            '\0');
}

void host_release_child(struct host *host, const struct message *start)
{
    static const char *const names[] = { VAR_DIR, VAR_CHECKPOINT, VAR_ATTEMPT, VAR_RUN_ID };
    if (start) {
        unsigned field = 0;
        for (; field < COUNT_OF(names); field++)
            variables_export(send_variable, host, names[field], message_field(start, field));
        variables_export(send_variable, host, VAR_STAGE, NULL);
        send_variable(host, VAR_CONTACT, message_field(start, field));
        variables_export(send_variable, host, VAR_JOB, message_field(start, field + 1));
        /* For a further coordinator. */
        setenv(VAR_CONTACT, message_field(start, field), 1);
        setenv(LAUNCH_ATTEMPT, message_field(start, 2), 1);
    }
    if (!start)
        observing_start(host, launch_value(LAUNCH_OBSERVED), launch_value(VAR_CHECKPOINT));
    else if (agent_runs_script(&host->agent))
        observing_start(host, message_field(start, 0), message_field(start, 1));
    containers_start(start ? message_field(start, 0) : launch_value(LAUNCH_OBSERVED));
    variables_export(send_variable, host, VAR_SOCKET, host->socket);
    files_write_all(host->channel, "", 1);
    family_close_channel(host);
}

int host_await_child(struct host *host)
{
    int status = 0;
    family_close_channel(host);
    waitpid(host->agent.setup.child, &status, 0);
    return status;
}

bool host_part_groups(struct host *host)
{
    pid_t child = host->agent.setup.child;
    bool parted = setpgid(child, child) == 0;
    if (parted)
        setpgid(0, child);
    return parted;
}

void host_leave_group(struct host *host)
{
    if (host->agent.child.parted)
        setpgid(0, 0);
}

static _Noreturn void become_coordinator(int link, int watchdog)
{
    char self[PATH_MAX] = "";
    char path[PATH_MAX];
    if (readlink("/proc/self/exe", self, sizeof self - 1) > 0)
        *strrchr(self, '/') = '\0';
    files_join(path, self, PROGRAM_COORDINATOR);
    bool has_streams = dup2(link, STDIN_FILENO) >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
    if (has_streams && dup2(watchdog, WATCHDOG_FD) >= 0 && fcntl(WATCHDOG_FD, F_SETFD, 0) == 0)
        execv(path, (char *[]){ path, NULL });
    say("cannot run %s: %s; ask your admin to install all of autoresume on this machine", path,
        strerror(errno));
    _exit(EXIT_FAILURE);
}

/* Returns our end of its link, or -1. */
static int fork_coordinator(struct host *host, unsigned generation)
{
    char number[16];
    int ends[2];
    text_format(number, sizeof number, "%u", generation);
    setenv(LAUNCH_GENERATION, number, 1);
    if (host->watchdog < 0)
        host->watchdog = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (host->watchdog < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    host_leave_group(host);
    pid_t pid = fork();
    if (pid == 0)
        become_coordinator(ends[1], host->watchdog);
    close(ends[1]);
    if (pid > 0)
        host->coordinator = pid;
    if (pid > 0 && host->agent.child.parted)
        setpgid(0, host->agent.setup.child);
    return ends[0];
}

void family_spawn_ahead(struct host *host)
{
    host->link_ahead = fork_coordinator(host, 0);
}

/* Returns -1 if there is none, or it has died meanwhile. */
static int take_link_ahead(struct host *host)
{
    char job[LAUNCH_JOB_SIZE] = "";
    int link = host->link_ahead;
    host->link_ahead = -1;
    text_copy(job, sizeof job, launch_value(LAUNCH_JOB));
    if (link >= 0 && send(link, job, sizeof job, MSG_NOSIGNAL) == sizeof job)
        return link;
    files_close(link);
    return -1;
}

bool host_spawn(struct host *host, unsigned generation)
{
    int link = take_link_ahead(host);
    if (link < 0)
        link = fork_coordinator(host, generation);
    if (link >= 0)
        link_open(&host->link, link);
    return link >= 0;
}

void family_reap(struct host *host)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        exits_take(host, pid, status);
        if (pid == host->coordinator)
            host->coordinator = 0;
        if (pid == host->agent.setup.child)
            agent_reap(&host->agent, status, clock_now());
    }
}

int family_open_signals(struct host *host)
{
    sigset_t set;
    sigfillset(&set);
    /* An ignored SIGCHLD would leave no status to pass on. */
    signal(SIGCHLD, SIG_DFL);
    if (host->agent.setup.role == AS_SRUN) /* Ctrl-Z must stop us too, or the user's shell waits */
        sigdelset(&set, SIGTSTP);
    sigprocmask(SIG_SETMASK, &set, NULL);
    host->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
    return host->signals < 0 ? -1 : 0;
}

static bool is_below_us(pid_t pid)
{
    struct process process = { .parent_pid = pid };
    while (process.parent_pid != getpid()) {
        if (process_read(process.parent_pid, &process) < 0)
            return false;
    }
    return true;
}

static enum sender find_sender(const struct setup *setup, const struct signalfd_siginfo *info)
{
    pid_t pid = (pid_t)info->ssi_pid;
    if (info->ssi_code == SI_KERNEL)
        return info->ssi_signo == SIGHUP && getsid(0) == getpid() ? SENDER_HANG_UP
                                                                  : SENDER_TERMINAL;
    if (pid == getppid())
        return SENDER_PARENT;
    if (pid == getpid() || pid == setup->child)
        return SENDER_GROUP;
    /* A script with no job control runs us in the same group as the `kill` that it aims at us. */
    bool in_group = pid > 0 && getpgid(pid) == getpgrp();
    return in_group && (!setup->by_command || is_below_us(pid)) ? SENDER_GROUP : SENDER_OTHER;
}

void family_serve_signals(struct host *host)
{
    struct signalfd_siginfo info;
    bool reap = false;
    while (read(host->signals, &info, sizeof info) == sizeof info) {
        struct caught_signal signal = { .number = (int)info.ssi_signo };
        struct sigaction action;
        reap |= signal.number == SIGCHLD;
        bool rings = signal.number == LOCAL_RING && info.ssi_code == SI_QUEUE;
        if (rings && is_below_us((pid_t)info.ssi_pid))
            doors_open(host, (pid_t)info.ssi_pid);
        if (signal.number == SIGCHLD && info.ssi_code != SI_USER)
            continue;
        signal.sender = find_sender(&host->agent.setup, &info);
        signal.ignored = !sigaction(signal.number, NULL, &action) && action.sa_handler == SIG_IGN;
        signals_take(&host->agent, signal, clock_now());
    }
    if (reap)
        family_reap(host);
}

/* The signal is blocked, and is again if we live. */
static void let_in(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    sigprocmask(SIG_BLOCK, &set, NULL);
}

/* We stop too, or the user's shell would wait on. So does the attempt's clock. */
msec_t host_suspend(struct host *host, int signal)
{
    struct standalone_record *record = host->record;
    bool counting = record->end != NEVER && record->end > clock_now();
    if (counting)
        record->held = record->end - clock_now();
    if (host->coordinator)
        kill(host->coordinator, SIGSTOP);
    let_in(signal);
    if (counting)
        record->end = clock_now() + record->held;
    record->held = 0;
    if (host->coordinator)
        kill(host->coordinator, SIGCONT);
    return record->end;
}

void host_exit(struct host *host, int status)
{
    (void)host;
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }); /* the core that matters is the child's */
    signal(WTERMSIG(status), SIG_DFL);
    let_in(WTERMSIG(status));
    _exit(128 + WTERMSIG(status));
}
