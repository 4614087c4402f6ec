/* Holds processes at their exit, as a debugger would, so that no parent sees them end. Runs as the
 * job's user. */
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "agent/edge.h"

#define STOP_PATIENCE (SECOND / 10)

struct traced {
    pid_t pid;
    bool at_exit;
    int status;
};

static struct traced *traced;
static size_t count;

static struct traced *find(pid_t pid)
{
    for (size_t i = 0; i < count; i++) {
        if (traced[i].pid == pid)
            return &traced[i];
    }
    return NULL;
}

bool host_hold_exit(struct host *host, pid_t pid)
{
    (void)host;
    if (find(pid))
        return true;
    struct traced *more = reallocarray(traced, count + 1, sizeof *more);
    if (more)
        traced = more;
    if (!more || ptrace(PTRACE_SEIZE, pid, 0L, (long)PTRACE_O_TRACEEXIT) < 0)
        return false;
    traced[count++] = (struct traced){ .pid = pid };
    return true;
}

bool exits_is_held(pid_t pid)
{
    const struct traced *process = find(pid);
    return process && process->at_exit;
}

int host_held_status(struct host *host)
{
    (void)host;
    for (size_t i = 0; i < count; i++) {
        if (traced[i].status)
            return traced[i].status;
    }
    return 0;
}

/* Its descriptors are still open, so we end a rank's connection after its last words. */
static void take_exit(struct host *host, struct traced *process)
{
    unsigned long status = 0;
    ptrace(PTRACE_GETEVENTMSG, process->pid, 0L, &status);
    process->at_exit = true;
    process->status = (int)status;
    EACH_CLIENT (client, &host->agent) {
        if (client->id.pid == process->pid)
            shutdown(((struct connection *)client)->fd, SHUT_RD);
    }
}

void exits_take(struct host *host, pid_t pid, int status)
{
    struct traced *process = find(pid);
    int event = status >> 16;
    long signal = event ? 0 : WSTOPSIG(status);
    if (!WIFSTOPPED(status) && process)
        *process = traced[--count];
    else if (WIFSTOPPED(status) && !process)
        ptrace(PTRACE_DETACH, pid, 0L, signal);
    else if (process && event == PTRACE_EVENT_EXIT)
        take_exit(host, process);
    else if (process && event == PTRACE_EVENT_STOP && WSTOPSIG(status) != SIGTRAP)
        ptrace(PTRACE_LISTEN, pid, 0L, 0L); /* it stays stopped, until somebody's SIGCONT */
    else if (process)
        ptrace(PTRACE_CONT, pid, 0L, signal);
}

/* Only a process that stands still can be let go. One that is slow to is let go when it does. */
void host_release_exits(struct host *host)
{
    msec_t patience = clock_now() + STOP_PATIENCE;
    while (count > 0) {
        struct traced process = traced[--count];
        siginfo_t info = { 0 };
        if (process.at_exit) {
            ptrace(PTRACE_DETACH, process.pid, 0L, 0L);
            continue;
        }
        ptrace(PTRACE_INTERRUPT, process.pid, 0L, 0L);
        while (waitid(P_PID, (id_t)process.pid, &info, WSTOPPED | WNOHANG) == 0 && !info.si_pid &&
               clock_now() < patience)
            clock_sleep(1);
        if (info.si_pid)
            exits_take(host, process.pid, W_STOPCODE(info.si_status));
    }
}
