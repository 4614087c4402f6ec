/* Picks the processes that should get the checkpoint signal, and sends it. */
#include <signal.h>
#include <stdlib.h>

#include "agent/core/agent.h"
#include "util/text.h"

#define NAMED_MAX 4
#define NAMES_MAX 500
#define STANDARD_SIGNALS 32 /* /proc/PID/stat has no more in its masks */

void handlers_configure(struct agent *agent, const struct message *welcome)
{
    struct handlers *handlers = &agent->handlers;
    handlers->signal = (int)welcome->b;
    handlers->signal_given = welcome->step != 0;
    text_copy(handlers->launchers, sizeof handlers->launchers, message_field(welcome, 1));
    handlers->by_recipes = message_number(welcome, 2) != 0;
    host_add_recipes(message_field(welcome, 3));
}

void handlers_note_delivery(struct agent *agent, bool delivered)
{
    agent->handlers.delivered = delivered;
}

static bool catches(const struct process *process, int signal)
{
    return signal > 0 && signal < STANDARD_SIGNALS && process->caught & SIGNAL_BIT(signal);
}

/* Go's runtime catches every signal, whether the program wants it or not. */
static bool catches_everything(const struct process *process)
{
    uint64_t unlikely =
        SIGNAL_BIT(SIGVTALRM) | SIGNAL_BIT(SIGXFSZ) | SIGNAL_BIT(SIGSTKFLT) | SIGNAL_BIT(SIGIO);
    return (process->caught & unlikely) == unlikely;
}

/* A user who names the signal has said that the program takes it over from its runtime. */
static bool is_kept(const struct agent *agent, const struct process *process, int signal)
{
    return !agent->handlers.signal_given && host_keeps_signal(process, signal, agent->setup.node);
}

/* A shell's mask means nothing: with an EXIT trap, bash catches every signal that would kill it. */
static bool has_own_ends(const struct agent *agent, const struct process *process, int signal)
{
    return host_is_launcher(process, agent->handlers.launchers) ||
           is_kept(agent, process, signal) || host_is_shell(process);
}

/* Returns the name of the recipe that has chosen the process's signal, or NULL. */
static const char *choose_signal(const struct agent *agent, const struct process *process,
                                 int *signal)
{
    int own = -1;
    const char *recipe =
        *signal && agent->handlers.by_recipes ? host_find_recipe(process, &own) : NULL;
    if (own < 0)
        return NULL;
    *signal = own;
    return recipe;
}

static bool handles(const struct agent *agent, const struct process *process, int signal)
{
    choose_signal(agent, process, &signal);
    return catches(process, signal) && !catches_everything(process) &&
           !has_own_ends(agent, process, signal);
}

static bool is_below_mark(const struct process *process)
{
    while ((process = process->parent) && !process->marked)
        continue;
    return process != NULL;
}

size_t handlers_mark(const struct agent *agent, struct tree *tree, int signal)
{
    size_t count = 0;
    EACH_PROCESS (process, *tree) {
        /* A handler's workers have inherited its handler, and would each save too. */
        process->marked = !is_below_mark(process) && handles(agent, process, signal);
        count += process->marked;
    }
    return count;
}

bool handlers_find_script(const struct agent *agent, int signal, struct process *script)
{
    bool runs = agent_runs_script(agent) && !agent->child.ended &&
                host_read_process(agent->setup.child, script) == 0;
    return runs && catches(script, signal) && !is_kept(agent, script, signal);
}

/* With an EXIT trap bash catches every signal that would kill it, so there its text decides. */
static bool has_trap(const struct process *script, int signal)
{
    bool mask_tells = !catches(script, SIGVTALRM);
    return host_is_shell(script) && (mask_tells || host_script_names(script->id.pid, signal));
}

/* The arguments of a launcher or a shell only repeat its program's. */
static void name_recipe(const struct agent *agent, const struct tree *tree, struct message *done,
                        struct fields *room)
{
    EACH_PROCESS (process, *tree) {
        int signal;
        if (!host_find_recipe(process, &signal) || host_is_shell(process) ||
            host_is_launcher(process, agent->handlers.launchers))
            continue;
        message_add(done, room, "%s", "");
        host_describe_recipe(process, done, room);
        return;
    }
}

void handlers_count(const struct agent *agent, const struct message *order)
{
    struct message done = { .type = MSG_DONE, .id = order->id };
    struct process script;
    struct fields room;
    if (order->b || order->a == PROBE_RECIPES) {
        struct tree tree = host_read_tree(agent->host);
        done.step = (int64_t)handlers_mark(agent, &tree, (int)order->b);
        name_recipe(agent, &tree, &done, &room);
        free(tree.at);
    }
    bool is_caught = order->a && handlers_find_script(agent, (int)order->b, &script);
    done.b = is_caught && order->a == PROBE_EITHER && has_trap(&script, (int)order->b);
    done.a = order->a == PROBE_SCRIPT || done.b ? is_caught : done.step;
    uplink_send(agent, done);
}

static bool has_had(const struct agent *agent, int signal, int usual)
{
    if (signal == SIGTERM)
        return agent->term.state == TERM_HIT;
    return signal == usual && agent->handlers.delivered;
}

static void add_name(const struct agent *agent, char names[NAMES_MAX], pid_t pid,
                     const char *recipe, int signal)
{
    char name[PROGRAM_NAME_MAX];
    host_name_program(pid, name);
    text_append(names, NAMES_MAX, "%s%s (pid %d on %s", *names ? ", " : "", name, pid,
                agent->setup.node);
    if (recipe)
        text_append(names, NAMES_MAX, "; the recipe %s gives it SIG%s", recipe,
                    signal_name(signal));
    text_append(names, NAMES_MAX, ")");
}

void handlers_signal(const struct agent *agent, const struct message *order)
{
    char names[NAMES_MAX] = "";
    struct message done = { .type = MSG_DONE, .id = order->id };
    struct fields room;
    int by_recipes = 0;
    struct tree tree = host_read_tree(agent->host);
    handlers_mark(agent, &tree, (int)order->b);
    EACH_PROCESS (process, tree) {
        pid_t pid = process->id.pid;
        int signal = (int)order->b;
        if (!process->marked)
            continue;
        const char *recipe = choose_signal(agent, process, &signal);
        /* It may have ended since it was marked, or become another program. */
        if (!catches(process, signal))
            continue;
        by_recipes += recipe != NULL;
        done.step |= recipe ? (int64_t)SIGNAL_BIT(signal) : 0;
        int64_t program = host_fingerprint(pid);
        done.b = !done.b || done.b == program ? program : -1;
        if (done.a++ < NAMED_MAX)
            add_name(agent, names, pid, recipe, signal);
        if (!has_had(agent, signal, (int)order->b))
            host_signal(agent->host, pid, signal);
    }
    free(tree.at);
    message_add(&done, &room, "%s", names);
    if (by_recipes)
        message_add(&done, &room, "%d", by_recipes);
    uplink_send(agent, done);
}
