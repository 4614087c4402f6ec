/* Picks the processes that should get the checkpoint signal. Runs as the job's user. */
#include "agent/agent.h"
#include "agent/programs.h"
#include "agent/runtimes.h"
#include "protocol/variables.h"
#include "util/text.h"

#define NAMED_MAX 4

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
    return !agent->signal_given && runtimes_keep(process, signal, agent->node);
}

/* A shell's mask means nothing: with an EXIT trap, bash catches every signal that would kill it. */
static bool handles(const struct agent *agent, const struct process *process, int signal)
{
    return (process->caught & SIGNAL_BIT(signal)) && !catches_everything(process) &&
           !names_is_launcher(process, agent->launchers) && !is_kept(agent, process, signal) &&
           !names_is_shell(process);
}

static bool is_below_mark(const struct process *process)
{
    while ((process = process->parent) && !process->marked)
        continue;
    return process != NULL;
}

size_t routing_mark(const struct agent *agent, struct tree *tree, int signal)
{
    size_t count = 0;
    for (size_t i = 0; i < tree->count && signal > 0 && signal < SIGRTMIN; i++) {
        struct process *process = &tree->at[i];
        /* A handler's workers have inherited its handler, and would each save too. */
        process->marked = !is_below_mark(process) && handles(agent, process, signal);
        count += process->marked;
    }
    return count;
}

static bool script_traps(const struct agent *agent, int signal, struct process *script)
{
    return (agent->role == AS_BATCH || agent->by_command) && !agent->child_ended && signal > 0 &&
           signal < SIGRTMIN && process_read(agent->child, script) == 0 &&
           (script->caught & SIGNAL_BIT(signal)) && !is_kept(agent, script, signal);
}

void routing_probe(struct agent *agent, const struct message *order)
{
    struct message done = { .type = MSG_DONE, .id = order->id };
    struct process script;
    if (order->a) {
        done.a = script_traps(agent, (int)order->b, &script);
    } else if (order->b) {
        struct tree tree;
        life_read_tree(agent, &tree);
        done.a = (int64_t)routing_mark(agent, &tree, (int)order->b);
        tree_free(&tree);
    }
    uplink_send(agent, done);
}

static void signal_script(struct agent *agent, int signal, struct message *done)
{
    struct process script;
    if (!script_traps(agent, signal, &script))
        return;
    set_add(&agent->stop.programs, script.id);
    agent->disturbed_at = process_clock();
    kill(agent->child, signal);
    message_set_text(done, "the batch script");
    done->a = 1;
}

static void signal_handlers(struct agent *agent, int signal, struct message *done, char *names,
                            size_t size)
{
    shells_pause(agent, signal); /* a handler may have appeared since the pause */
    bool delivered = signal == SIGTERM ? agent->child_got_term : agent->delivered;
    struct tree tree;
    life_read_tree(agent, &tree);
    routing_mark(agent, &tree, signal);
    for (size_t i = 0; i < tree.count; i++) {
        pid_t pid = tree.at[i].id.pid;
        char name[PROGRAM_NAME_MAX];
        if (!tree.at[i].marked)
            continue;
        names_program(pid, name);
        int64_t program = names_fingerprint(pid);
        done->b = !done->b || done->b == program ? program : -1;
        if (done->a++ < NAMED_MAX)
            text_append(names, size, "%s%s (pid %d on %s)", *names ? ", " : "", name, pid,
                        agent->node);
        if (!delivered)
            kill(pid, signal);
    }
    tree_free(&tree);
    message_set_text(done, names);
}

void routing_signal(struct agent *agent, const struct message *order)
{
    char names[512] = "";
    struct message done = { .type = MSG_DONE, .id = order->id };
    /* From here on, a program that ends has been stopped, and has not finished. */
    if (agent->stop.state != PAUSE_ENDED)
        agent->stop.state = PAUSE_DRAINING;
    if (order->a)
        signal_script(agent, (int)order->b, &done);
    else
        signal_handlers(agent, (int)order->b, &done, names, sizeof names);
    agent->delivered = false;
    uplink_send(agent, done);
}

/* Its variable finds a stage's processes wherever they are: in steps, or orphaned. */
static bool is_in_stage(const struct process *process, const char *stage)
{
    char wanted[sizeof VAR_STAGE + 2 * (size_t)STAGE_MAX + 1] = VAR_STAGE "=";
    for (; *stage; stage++) /* a name may have a pattern's characters */
        text_append(wanted, sizeof wanted, "\\%c", *stage);
    return process_has_string(process->id.pid, "environ", wanted);
}

void routing_sweep(struct agent *agent, const struct message *order)
{
    struct message done = { .type = MSG_DONE, .id = order->id };
    struct tree tree;
    life_read_tree(agent, &tree);
    for (size_t i = 0; i < tree.count; i++) {
        struct process *process = &tree.at[i];
        process->marked = is_below_mark(process) || is_in_stage(process, message_field(order, 0));
    }
    /* Parents first, so that no shell sees its program die. An srun follows its step by itself. */
    for (size_t i = 0; i < tree.count; i++) {
        if (tree.at[i].marked && (order->a || !names_is_srun(&tree.at[i])))
            kill(tree.at[i].id.pid, SIGKILL);
        done.a += tree.at[i].marked;
    }
    tree_free(&tree);
    uplink_send(agent, done);
}
