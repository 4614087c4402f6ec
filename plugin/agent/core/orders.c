/* Hands each of the coordinator's orders to the machine that it is for. */
#include "agent/core/orders.h"

#include <signal.h>
#include <stdlib.h>

#include "agent/core/exit.h"
#include "agent/core/recovery.h"

static void signal_script(struct agent *agent, const struct message *order)
{
    struct message done = { .type = MSG_DONE, .id = order->id };
    struct process script;
    done.a = handlers_find_script(agent, (int)order->b, &script);
    if (done.a) {
        pause_await_script(agent, script.id);
        child_signal(agent, (int)order->b);
        message_set_text(&done, "the batch script");
    }
    uplink_send(agent, done);
}

static void send_signal(struct agent *agent, const struct message *order)
{
    pause_expect_ends(agent);
    if (order->a) {
        signal_script(agent, order);
    } else {
        pause_shells(agent, (int)order->b); /* a handler may have appeared since the pause */
        handlers_signal(agent, order);
    }
    handlers_note_delivery(agent, false);
}

static void sweep_stage(const struct agent *agent, const struct message *order)
{
    struct message done = { .type = MSG_DONE, .id = order->id };
    struct tree tree = host_read_tree(agent->host);
    EACH_PROCESS (process, tree)
        process->marked = (process->parent && process->parent->marked) ||
                          host_is_in_stage(process, message_field(order, 0));
    /* Parents first, so that no shell sees its program die. An srun follows its step by itself. */
    EACH_PROCESS (process, tree) {
        if (process->marked && (order->a || !host_is_srun(process)))
            host_signal(agent->host, process->id.pid, SIGKILL);
        done.a += process->marked;
    }
    free(tree.at);
    uplink_send(agent, done);
}

/* They must not write once more, as on SIGTERM. Parents first, so that none sees its child die. */
static void kill_programs(const struct agent *agent)
{
    struct tree tree = host_read_tree(agent->host);
    EACH_PROCESS (process, tree) {
        if (!host_is_shell(process) && !host_is_launcher(process, agent->handlers.launchers))
            host_signal(agent->host, process->id.pid, SIGKILL);
    }
    free(tree.at);
}

static void obey(struct agent *agent, const struct message *order, msec_t now)
{
    struct message answer = { .type = MSG_DONE, .id = order->id };
    switch (order->type) {
    case MSG_START:
        child_release(agent, order);
        break;
    case MSG_LIMIT:
        clients_set_limit(agent, order->a);
        break;
    case MSG_PAUSE:
        pause_for_stop(agent, order->a, (int)order->b);
        uplink_send(agent, answer);
        break;
    case MSG_DRAIN:
        pause_drain(agent, order->id);
        break;
    case MSG_RELEASE:
        pause_release(agent);
        break;
    case MSG_END:
        if (order->a == END_ALL_AT_ONCE)
            host_signal_all(agent->host, SIGKILL);
        else if (order->a)
            kill_programs(agent);
        pause_end(agent, now);
        break;
    case MSG_PASS_TERM:
        term_obey(agent, order);
        break;
    case MSG_GROUP_SIGNAL:
        if (order->b == host_parent(agent->host))
            signals_take_for_group(agent, (int)order->a);
        break;
    case MSG_OVER:
        recovery_abandon(agent);
        break;
    case MSG_PROBE:
        handlers_count(agent, order);
        break;
    case MSG_SIGNAL:
        send_signal(agent, order);
        break;
    case MSG_SWEEP:
        sweep_stage(agent, order);
        break;
    case MSG_READERS:
        answer.type = MSG_READING;
        host_list_readers((pid_t)order->a, &answer);
        uplink_send(agent, answer);
        break;
    case MSG_FINISH:
        exit_on_order(agent, order, now);
    default:
        if (order->type == MSG_COMMITTED && order->a) /* its rank is about to end */
            pause_keep(agent);
        clients_obey(agent, order);
    }
}

void orders_hear(struct agent *agent, const struct message *message, msec_t now)
{
    /* The lead agent's link is private, and may bring a refusal in place of a welcome. */
    bool is_refusal = agent_leads(agent) && message->type != MSG_WELCOME;
    if (agent->uplink.state == UPLINK_GREETED && !is_refusal) {
        recovery_take_welcome(agent, message);
        return;
    }
    uplink_note_word(agent);
    obey(agent, message, now);
}
