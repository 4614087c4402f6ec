/* A stand-in for the coordinator's process, around the real state machine. */
#include <string.h>

#include "sim/world.h"

#define ACTIONS_MAX 2000 /* for one event */
#define PENDING_MAX 1024
#define FINISH_PATIENCE (3 * SECOND)

static struct note last_word;

/* The ring is far longer than the number of actions that can be under way. */
struct pending *pending_create(const struct action *action)
{
    static struct pending ring[PENDING_MAX];
    static size_t count;
    struct pending *pending = &ring[count++ % PENDING_MAX];
    pending->action = *action;
    pending->event = (struct event){ .folder = action->folder };
    pending->life = world.coordinator.life;
    if (action->type == ACTION_REMEMBER)
        pending->memory = *action->remember.memory;
    if (action->type == ACTION_CHECK_NODES)
        text_copy(pending->text, sizeof pending->text, action->nodes.suspects);
    return pending;
}

static void leave(void *unused)
{
    (void)unused;
    if (last_word.message.type)
        network_send_down(&world.coordinator.connections[0], &last_word.message);
    else
        coordinator_kill();
}

static void finish(const struct action *action)
{
    struct coordinator *c = &world.coordinator;
    REQUIRE(c->concluded || !action->finish.word, "an attempt ends without a conclusion");
    c->finishing = true;
    note_copy(&last_word, action->finish.word ? action->finish.word : &(struct message){ 0 });
    agenda_inside(&c->timer, clock_earlier(c->disk_until, now + FINISH_PATIENCE), leave, NULL);
}

static void answer_for_gpus(void *subject)
{
    const struct pending *pending = subject;
    const char *failed = world.scenario.bad_gpu ? node_names[world.scenario.nodes - 1] : "";
    TRACE("  the GPUs are checked; failed: %s", failed);
    if (pending->life == world.coordinator.life)
        coordinator_feed(&(struct event){ .type = EVENT_GPUS, .failed_nodes = failed });
}

static bool is_routine(const struct action *action)
{
    return action->type == ACTION_LOOK || action->type == ACTION_WRITE_STATUS ||
           (action->type == ACTION_SEND && action->send.message->type == MSG_GLANCE);
}

static void send_down(struct connection *link, struct message message)
{
    if (message.type == MSG_GLANCE && !world.scenario.brief_glances)
        message.a = 0;
    network_send_down(link, &message);
}

static void act(void *unused, const struct action *action)
{
    struct coordinator *c = &world.coordinator;
    (void)unused;
    REQUIRE(c->actions++ < ACTIONS_MAX, "no loop is endless: one event gives ever more actions");
    if (c->dying)
        return;
    digest_action(action);
    check_action(action);
    if (witness)
        witness_action(action);
    switch (action->type) {
    case ACTION_SEND:
        REQUIRE(c->connections[action->send.agent].number,
                "a message goes to an agent that was lost");
        send_down(&c->connections[action->send.agent], *action->send.message);
        break;
    case ACTION_SAY:
        TRACE("autoresume: %s", action->line);
        c->told_of_death |= strstr(action->line, "has died or restarted under") != NULL;
        break;
    case ACTION_LOAD_JOB:
    case ACTION_REQUEUE:
    case ACTION_CHECK_NODES:
        TRACE("  the coordinator asks Slurm %s", action->type == ACTION_REQUEUE    ? "to requeue"
                                                 : action->type == ACTION_LOAD_JOB ? "about the job"
                                                                                   : "about nodes");
        slurm_ask(action);
        break;
    case ACTION_HASTEN:
        REQUIRE(world.plan.fast_requeue != TIME_OFF, "promise 5: a requeue is hastened unasked");
        REQUIRE(!c->told_of_death, "a requeue is hastened after a node's death");
        break;
    case ACTION_CHECK_GPUS:
        agenda_inside(NULL, now + delay(chance(90) ? 3 * SECOND : action->gpus.patience),
                      answer_for_gpus, pending_create(action));
        break;
    case ACTION_WRITE_STATUS:
    case ACTION_ANSWER:
    case ACTION_CONCLUDE:
        status_file_ask(action);
        break;
    case ACTION_FINISH:
        finish(action);
        break;
    default:
        disk_ask(action);
    }
    if (!is_routine(action))
        mishaps_count_action();
}

static void wake(void *unused)
{
    (void)unused;
    world.coordinator.wake = NEVER;
    coordinator_feed(&(struct event){ .type = EVENT_TIME });
}

static bool is_cancel(const struct job_view *view)
{
    return view->state == JOB_IS_CANCELLED && !view->given_back;
}

void coordinator_feed(const struct event *event)
{
    struct coordinator *c = &world.coordinator;
    if (!c->attempt || c->dying)
        return;
    tally.events++;
    c->actions = 0;
    bool has_view = (event->type == EVENT_JOB || event->type == EVENT_REQUEUED) && !event->error;
    c->told_cancelled |= has_view && is_cancel(&event->job);
    msec_t when = attempt_next(c->attempt, event, now);
    REQUIRE(when > now, "a wake-up is asked for that is not in the future");
    if (when != c->wake && !c->finishing)
        agenda_inside(&c->timer, when, wake, NULL);
    c->wake = when;
}

void coordinator_hear(struct host *host, uint32_t connection, const struct message *message)
{
    struct connection *connections = world.coordinator.connections;
    bool greets = message && message->type == MSG_HELLO;
    uint32_t id = 0;
    while (id < CONNECTIONS_MAX && connections[id].number != (greets ? 0 : connection))
        id++;
    if (id == CONNECTIONS_MAX)
        return;
    if (tracing)
        trace_message((int)(host - world.hosts), "says", message);
    if (message && host->task)
        WITNESS("heard rank=%d type=%s", host->task->rank, trace_message_name(message));
    if (greets || !message)
        connections[id] = (struct connection){ .host = host, .number = greets ? connection : 0 };
    coordinator_feed(&(struct event){ EVENT_HEARD, .heard = { id, message } });
}

static void come_up(void *unused)
{
    struct coordinator *c = &world.coordinator;
    if (now < world.slurm.down_until) {
        agenda_inside(&c->timer, world.slurm.down_until + delay(SECOND), come_up, unused);
        return;
    }
    struct job_view view = slurm_view();
    world.plan.seed = (uint32_t)between(0, INT32_MAX);
    c->told_cancelled = is_cancel(&view);
    c->told_of_death = false;
    c->attempt = attempt_create(&world.plan, &view, now, act, NULL);
    REQUIRE(c->attempt, "out of memory");
    c->connections[0].number = 0;
    coordinator_hear(LEAD, LEAD->connection, &c->hello.message);
}

void coordinator_spawn(const struct message *hello)
{
    struct coordinator *c = &world.coordinator;
    memset(c, 0, sizeof *c);
    c->life = ++world.last_number;
    c->wake = NEVER;
    c->connections[0] = (struct connection){ .host = LEAD, .number = LEAD->connection };
    note_copy(&c->hello, hello);
    if (LEAD->generation > 0 && now < later(world.disk.stuck_until, world.slurm.down_until))
        excuse("a further coordinator needs Slurm and the folder to start");
    world.plan.attempt = world.slurm.restarts;
    world.plan.generation = LEAD->generation;
    world.plan.taking_over = world.script.state != SHELL_UNBORN;
    TRACE("coordinator %u starts", LEAD->generation);
    agenda_inside(&c->timer, now + 2 + delay(world.scenario.slurm_time), come_up, NULL);
}

void coordinator_kill(void)
{
    struct coordinator *c = &world.coordinator;
    if (!c->life)
        return;
    TRACE("the coordinator is gone");
    attempt_destroy(c->attempt);
    c->attempt = NULL;
    c->life = 0;
    c->timer = (struct timer){ 0 };
    /* The next one cannot know which handlers have had the signal, and sends none. */
    world.truth.attempt.harmed |=
        world.scenario.program == PROGRAM_SIGNAL && LEAD->agent.pause.state != PAUSE_NONE;
    if (world.slurm.killing)
        excuse("the coordinator died while Slurm was ending the job");
    for (struct connection *link = c->connections; link < c->connections + CONNECTIONS_MAX;
         link++) {
        if (link->number)
            network_send_down(link, NULL);
    }
}
