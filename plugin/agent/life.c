/* The child's start and end, and our own. Runs as the job's user. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/agent.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "util/files.h"

#define LEFTOVER_PATIENCE (SECOND / 2)
#define LINGER (SECOND / 4)

void life_read_tree(const struct agent *agent, struct tree *tree)
{
    tree_read(tree, agent->uplink.coordinator);
}

static void send_variable(void *agent, const char *name, const char *value)
{
    dprintf(((struct agent *)agent)->channel, "%s%s%s%c", name, value ? "=" : "",
            value ? value : "", '\0');
}

void life_release_child(struct agent *agent, const struct message *start)
{
    static const char *const names[] = { VAR_DIR, VAR_CHECKPOINT, VAR_ATTEMPT, VAR_RUN_ID };
    if (agent->channel < 0)
        return;
    if (start) {
        unsigned field = 0;
        for (; field < sizeof names / sizeof *names; field++)
            variables_export(send_variable, agent, names[field], message_field(start, field));
        variables_export(send_variable, agent, VAR_STAGE, NULL);
        send_variable(agent, VAR_CONTACT, message_field(start, field));
        variables_export(send_variable, agent, VAR_JOB, message_field(start, field + 1));
        /* For a further coordinator. */
        setenv(VAR_CONTACT, message_field(start, field), 1);
        setenv(LAUNCH_ATTEMPT, message_field(start, 2), 1);
    }
    variables_export(send_variable, agent, VAR_SOCKET, agent->socket);
    files_write_all(agent->channel, "", 1);
    files_close(agent->channel);
    agent->channel = -1;
}

void life_report_end(struct agent *agent)
{
    uplink_send(agent, (struct message){ .type = MSG_SCRIPT_ENDED, .a = agent->child_status });
}

static bool has_term_status(int status)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) == SIGTERM : WEXITSTATUS(status) == 128 + SIGTERM;
}

void life_reap(struct agent *agent)
{
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
        if (pid == agent->uplink.coordinator)
            agent->uplink.coordinator = 0;
        if (pid == agent->child) {
            agent->child_ended = true;
            agent->child_status = status;
            if (agent->signals_reach_all && agent->role == AS_STEP && has_term_status(status))
                agent->linger_until = clock_now() + LINGER;
            warden_note_end(agent);
            life_report_end(agent);
        }
    }
}

void life_check(struct agent *agent)
{
    const struct stop *stop = &agent->stop;
    if (clock_now() >= agent->linger_until)
        agent->linger_until = NEVER;
    if (!agent->child_ended || agent->linger_until != NEVER)
        return;
    if (agent->role == AS_STEP) {
        /* In a stop we stay, or srun -K would kill the slower tasks in the middle of their save. */
        if (stop->state == PAUSE_ENDED ? stop->tick == NEVER
                                       : stop->state == PAUSE_NONE && !agent->holds_term)
            life_exit(agent, -1);
    } else if (agent->uplink.state == UPLINK_GONE && stop->state != PAUSE_DRAINING) {
        life_exit(agent, stop->state == PAUSE_ENDED ? EXIT_UNFINISHED : -1);
    } else if (agent->uplink.state == UPLINK_IDLE || agent->channel >= 0) {
        life_exit(agent, -1);
    }
}

/* Not every process tracker finds a process whose parents have gone. */
void life_kill_leftovers(struct agent *agent)
{
    msec_t patience = clock_now() + LEFTOVER_PATIENCE; /* for a tee to write its last lines */
    for (bool last = false; !last; clock_sleep(SECOND / 50)) {
        struct tree tree;
        life_read_tree(agent, &tree);
        last = clock_now() >= patience;
        for (size_t i = 0; last && i < tree.count; i++)
            kill(tree.at[i].id.pid, SIGKILL);
        size_t count = tree.count;
        tree_free(&tree);
        if (count == 0)
            break;
    }
}

static _Noreturn void die_of(int number)
{
    sigset_t set;
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }); /* the core that matters is the child's */
    signal(number, SIG_DFL);
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    raise(number);
    _exit(128 + number);
}

void life_exit(struct agent *agent, int code)
{
    uplink_close(agent);
    /* A script above us must not go on after a run that was stopped, or never began. */
    bool unfinished = code == EXIT_UNFINISHED || (code > 0 && agent->channel >= 0);
    if (warden_has_cut_short(agent))
        code = EXIT_UNFINISHED;
    if (!agent->child_ended && agent->role == AS_SRUN && !agent->by_command) {
        /* It gives its allocation back as it goes. */
        files_close(agent->channel);
        if (agent->channel < 0)
            kill(agent->child, SIGTERM);
        waitpid(agent->child, &agent->child_status, 0);
    } else if (!agent->child_ended) {
        kill(agent->child, SIGKILL);
        agent->child_status = SIGKILL;
    }
    if (agent->stop.state == PAUSE_ENDED || agent->passed_term)
        life_kill_leftovers(agent);
    if (unfinished && agent->script)
        shells_end_ancestors(agent);
    if (code >= 0)
        _exit(code);
    if (WIFSIGNALED(agent->child_status))
        die_of(WTERMSIG(agent->child_status));
    _exit(WEXITSTATUS(agent->child_status));
}
