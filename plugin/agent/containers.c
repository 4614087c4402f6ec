/* Looks out for a program whose container keeps it from the run's folder, since its user would
 * learn of that only when the work is gone. The coordinator decides. Runs as the job's user. */
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "agent/contained.h"
#include "agent/edge.h"
#include "process/view.h"
#include "util/files.h"
#include "util/text.h"

#define GAP_MIN (SECOND / 2)
#define GAP_MAX (30 * SECOND)
#define PROGRAMS_MAX 64

static struct contained *programs;
static size_t count;
static char run_dir[PATH_MAX];
static msec_t next = NEVER, gap = GAP_MIN;
static int64_t began; /* as files_stamp counts */
static unsigned told; /* a bit for each sign */

void containers_start(const char *dir)
{
    struct stat now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now.st_mtim); /* the clock that stamps files */
    began = files_stamp(&now);
    text_copy(run_dir, sizeof run_dir, dir);
    next = clock_now() + gap;
}

/* A rank has shown that it has the folder. */
msec_t containers_wake(const struct host *host)
{
    return host->agent.uplink.state == UPLINK_UP && !sockets_know_of_ranks(host) ? next : NEVER;
}

static void tell(struct host *host, const struct contained *program, enum container_sign sign,
                 const char *path)
{
    struct fields room;
    struct message message = { .type = MSG_CONTAINED, .a = sign };
    if (told & 1U << sign)
        return;
    told |= 1U << sign;
    message_add(&message, &room, "%s on %s", program->name, host->agent.setup.node);
    message_add(&message, &room, "%s", program->dir);
    message_add(&message, &room, "%s", path);
    uplink_send(&host->agent, message);
}

static struct contained *find(struct process_id id)
{
    struct contained *program = programs;
    while (program && (program->id.pid != id.pid || program->id.born != id.born))
        program = program->next;
    return program;
}

/* Pyxis does that before its task executes, and other runtimes with commands that end at once. */
static bool sets_container_up(const struct process *process)
{
    if (process_clock() < process->id.born + (uint64_t)sysconf(_SC_CLK_TCK))
        return true;
    while (process && !text_starts_with(process->name, "slurmstepd"))
        process = process->parent;
    return process != NULL;
}

/* A worker that only repeats its parent is none. */
static bool is_program(const struct host *host, const struct process *process)
{
    const struct process *parent = process->parent;
    return !sets_container_up(process) && !host_is_shell(process) &&
           !host_is_launcher(process, host->agent.handlers.launchers) &&
           !(parent && find(parent->id) &&
             host_fingerprint(parent->id.pid) == host_fingerprint(process->id.pid));
}

static void meet_new(const struct host *host, const struct tree *tree)
{
    EACH_PROCESS (process, *tree) {
        if (count >= PROGRAMS_MAX || view_is_shared(process->id.pid, getpid()) ||
            find(process->id) || !is_program(host, process))
            continue;
        struct contained *program = contained_study(process, run_dir);
        if (!program)
            continue;
        program->next = programs;
        programs = program;
        count++;
    }
}

/* A helper may catch the signal too, so it counts only if no handler here has the folder. */
static const struct contained *find_lacking_handler(const struct tree *tree)
{
    const struct contained *lacking = NULL;
    EACH_PROCESS (process, *tree) {
        if (!process->marked)
            continue;
        lacking = find(process->id);
        if (!lacking || !lacking->lacks_dir)
            return NULL;
    }
    return lacking;
}

/* A mere doubt is told once for a step, and not for each of its tasks. */
static void judge(struct host *host, const struct contained *program)
{
    const char *written = contained_find_writes(program, began);
    if (*program->word)
        tell(host, program, CONTAINER_NAMED, program->word);
    else if (written)
        tell(host, program, CONTAINER_WROTE, written);
    else if (host->agent.setup.rank != 0)
        return;
    else if (program->lacks_dir)
        tell(host, program, CONTAINER_LACKS, "");
    else if (!program->is_told_way && (program->hides_dir || *program->relative))
        tell(host, program, CONTAINER_ASTRAY,
             program->hides_dir ? program->dir : program->relative);
}

/* One that has executed another program is met anew. */
static void forget_ended(void)
{
    for (struct contained **at = &programs, *program; (program = *at);) {
        if (host_is_alive(program->id) &&
            program->fingerprint == host_fingerprint(program->id.pid)) {
            at = &program->next;
            continue;
        }
        *at = program->next;
        free(program);
        count--;
    }
}

void containers_look(struct host *host)
{
    msec_t wake = containers_wake(host);
    if (wake == NEVER || clock_now() < wake)
        return;
    gap = clock_earlier(gap + gap / 2, GAP_MAX);
    next = clock_now() + gap;
    forget_ended();
    struct tree tree = host_read_tree(host);
    meet_new(host, &tree);
    if (programs)
        handlers_mark(&host->agent, &tree, host->agent.handlers.signal);
    const struct contained *handler = programs ? find_lacking_handler(&tree) : NULL;
    if (handler)
        tell(host, handler, CONTAINER_HANDLER, "");
    for (const struct contained *program = programs; program; program = program->next)
        judge(host, program);
    free(tree.at);
}

void containers_check_rank(struct host *host, pid_t pid)
{
    struct process process;
    if (view_is_shared(pid, getpid()) || process_read(pid, &process) < 0)
        return;
    struct contained *program = contained_study(&process, run_dir);
    if (program && (program->hides_dir || program->lacks_dir))
        tell(host, program, CONTAINER_RANK, "");
    free(program);
}
