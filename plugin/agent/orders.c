/* Does what the coordinator says. Runs as the job's user. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/agent.h"
#include "agent/programs.h"
#include "process/readers.h"
#include "util/say.h"
#include "util/text.h"

#define INTERRUPT_MEMORY (10 * SECOND)

static void report_step(struct agent *agent, const struct client *rank, uint32_t vote)
{
    struct message report = { .type = MSG_STEP,
                              .slot = rank->slot,
                              .id = vote,
                              .step = atomic_load(&rank->page->step),
                              .a = atomic_load(&rank->page->busy) != 0,
                              .b = vote ? 0 : names_sign(rank->id.pid) };
    char text[24];
    int64_t bytes = atomic_load(&rank->page->device_bytes);
    if (bytes > 0 && text_format(text, sizeof text, "%" PRId64, bytes) == 0)
        message_set_text(&report, text);
    uplink_send(agent, report);
}

/* We do the reading, so a rank that is blocked in a collective cannot hold up the vote. */
static void obey_for_page(struct agent *agent, struct client *rank, const struct message *order)
{
    struct page *page = rank->page;
    switch (order->type) {
    case MSG_HOLD:
        atomic_store(&page->patience, (uint32_t)order->a);
        page_publish(page, PAGE_REQUEST(order->id, PAGE_HOLD));
        report_step(agent, rank, order->id);
        break;
    case MSG_TARGET:
        atomic_store(&page->target, order->step);
        page_publish(page, PAGE_REQUEST(order->id, PAGE_TARGET));
        break;
    case MSG_CLEAR:
        page_publish(page, 0);
        break;
    case MSG_GLANCE:
        report_step(agent, rank, 0);
        break;
    default:
        break;
    }
}

static void obey_for_client(struct agent *agent, const struct message *order)
{
    struct client *client = clients_find(agent, order->slot);
    if (!client)
        return;
    if (order->type == MSG_RESEND) {
        clients_resend(agent, client);
    } else if (MSG_IS_REPLY(order->type)) {
        if (client->request)
            clients_reply(agent, client, order);
    } else if (client->page) {
        obey_for_page(agent, client, order);
    }
}

static void set_limit(struct agent *agent, msec_t limit)
{
    agent->limit = agent->step_end && (!limit || agent->step_end < limit) ? agent->step_end : limit;
    for (const struct client *client = agent->clients; client; client = client->next) {
        if (client->page)
            atomic_store(&client->page->limit, agent->limit);
    }
}

static void pause_for_stop(struct agent *agent, const struct message *order)
{
    shells_pause(agent, (int)order->b);
    if (agent->stop.state == PAUSE_NONE)
        agent->stop.state = PAUSE_PAUSED;
    agent->stop.reason = order->a;
    uplink_send(agent, (struct message){ .type = MSG_DONE, .id = order->id });
}

static void report_readers(struct agent *agent, const struct message *order)
{
    struct readers readers = { 0 };
    readers_scan(&readers, (pid_t)order->a);
    uplink_send(agent, (struct message){ .type = MSG_READING,
                                         .id = order->id,
                                         .a = readers.incomplete,
                                         .text = readers.paths,
                                         .length = (uint32_t)readers.length });
}

static void finish(struct agent *agent, const struct message *order)
{
    /* One Ctrl-C only makes srun print its state, so an old one is not a wish to end. */
    bool interrupted =
        agent->interrupted_at && clock_now() < agent->interrupted_at + INTERRUPT_MEMORY;
    if (*message_field(order, 0) && interrupted)
        say("interrupted, so not asking after all; autoresume status, given the run's folder, says "
            "how to go on");
    else if (*message_field(order, 0))
        rerun_now(agent, message_field(order, 0));
    if (order->b)
        shells_end_ancestors(agent);
    life_exit(agent, (int)order->a);
}

void orders_obey(struct agent *agent, const struct message *order)
{
    switch (order->type) {
    case MSG_START:
        life_release_child(agent, order);
        break;
    case MSG_LIMIT:
        set_limit(agent, order->a);
        break;
    case MSG_PAUSE:
        pause_for_stop(agent, order);
        break;
    case MSG_DRAIN:
        shells_drain(agent, order->id);
        break;
    case MSG_RELEASE:
        shells_release(agent);
        break;
    case MSG_END:
        shells_end(agent);
        break;
    case MSG_PASS_TERM:
        signals_settle_term(agent, !order->a);
        break;
    case MSG_GROUP_SIGNAL:
        if (order->b == getppid())
            signals_take_for_group(agent, (int)order->a);
        break;
    case MSG_OVER:
        uplink_abandon(agent);
        break;
    case MSG_PROBE:
        routing_probe(agent, order);
        break;
    case MSG_SIGNAL:
        routing_signal(agent, order);
        break;
    case MSG_SWEEP:
        routing_sweep(agent, order);
        break;
    case MSG_READERS:
        report_readers(agent, order);
        break;
    case MSG_FINISH:
        finish(agent, order);
        break;
    default:
        obey_for_client(agent, order);
        break;
    }
}
