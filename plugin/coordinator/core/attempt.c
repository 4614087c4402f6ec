/* Hands each event to the rule that it concerns, then runs all rules until nothing moves. */
#include "coordinator/core/attempt.h"

#include <stdlib.h>

#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/rules/containers.h"
#include "coordinator/core/rules/cut_off.h"
#include "coordinator/core/rules/deadline.h"
#include "coordinator/core/rules/ending.h"
#include "coordinator/core/rules/finish.h"
#include "coordinator/core/rules/greeting.h"
#include "coordinator/core/rules/handlers.h"
#include "coordinator/core/rules/job.h"
#include "coordinator/core/rules/ranks.h"
#include "coordinator/core/rules/requests.h"
#include "coordinator/core/rules/resubmit.h"
#include "coordinator/core/rules/save.h"
#include "coordinator/core/rules/stage.h"
#include "coordinator/core/rules/start.h"
#include "coordinator/core/rules/step_end.h"
#include "coordinator/core/rules/steps.h"
#include "coordinator/core/rules/stop.h"
#include "coordinator/core/rules/vote.h"
#include "coordinator/core/rules/watch.h"
#include "util/text.h"

struct attempt *attempt_create(const struct plan *plan, const struct job_view *job, msec_t now,
                               attempt_sink *sink, void *context)
{
    struct attempt *a = malloc(sizeof *a);
    if (!a)
        return NULL;
    struct job_view running = { .state = JOB_IS_RUNNING, .end = NEVER, .length = job->length };
    *a = (struct attempt){
        .plan = plan,
        .out = { .sink = sink,
                 .context = context,
                 .began = now,
                 .now = now,
                 .generation = plan->generation,
                 .last_id = plan->seed >> 9,
                 .random = plan->seed },
        .job = { .view = job_view_after(plan, &running, job),
                 .asked_at = now,
                 .seen_at = now,
                 .kill_at = NEVER },
        .deadline = { .limit.end = NEVER, .outdated = true },
        .handlers = { .for_stop.count = -1, .idle.count = -1 },
        .folders.timed_at = now,
    };
    text_format(a->unasked, sizeof a->unasked, "it was submitted without --%s",
                options_name(OPTION_RESUME));
    if ((a->root = folder_list_open(&a->folders, &a->out, "")))
        return a;
    free(a);
    return NULL;
}

void attempt_destroy(struct attempt *a)
{
    if (!a)
        return;
    out_close(&a->out);
    for (size_t id = 0; id < a->agents.room; id++) {
        if (a->agents.by_id[id])
            on_agent_lost(a, a->agents.by_id[id], false);
    }
    for (unsigned i = 0; i < a->folders.count; i++) {
        free(a->folders.all[i]->group.ranks);
        free(a->folders.all[i]);
    }
    free(a->agents.by_id);
    free(a->round.owing);
    free(a->blame.roll_call.owing);
    free(a->handlers.idle.round.owing);
    free(a);
}

static void take_from_rank(struct attempt *a, const struct client *client,
                           const struct message *message)
{
    struct folder *f = a->folders.all[client->folder];
    struct rank *rank = &f->group.ranks[client->rank];
    if (message->type == MSG_STEP)
        on_step(a, f, rank, message);
    else if (message->type == MSG_ARRIVE)
        on_arrive(a, f, rank, message);
    else if (message->type == MSG_BUSY)
        on_busy(a, f, message);
    else if (message->type == MSG_MISSED)
        vote_take_miss(&f->vote, &a->out, &f->group, message->id, a->stop.cause.reason);
    else if (message->type == MSG_BEGIN)
        on_begin(a, f, rank, message);
    else
        save_take_request(&f->save, &a->out, rank, message);
}

static void take_from_client(struct attempt *a, struct agent *agent, const struct message *message)
{
    struct client *client = client_in_slot(agent, message->slot);
    if (!client)
        return;
    if (message->type == MSG_LEFT)
        on_left(a, client, message->step);
    else if (client->rank >= 0)
        take_from_rank(a, client, message);
    else if (message->type == MSG_ATTACH)
        on_attach(a, client, message);
    else if (message->type == MSG_REJOIN)
        on_rejoin(a, client, message);
    else if (message->type == MSG_STAGE_OPEN)
        on_stage_open(a, client, message);
    else if (message->type == MSG_STAGE_REJOIN)
        on_stage_rejoin(a, client, message);
    else if (message->type == MSG_STAGE_ENDED)
        on_stage_ended(a, client, message);
    else if (message->type == MSG_RESUBMIT)
        on_resubmit(a, client);
    else if (message->type == MSG_STEP_ENDED)
        on_step_ended(a, client, message->a != 0);
    else if (message->type == MSG_GIVE_UP)
        on_give_up(a, client, message->a != 0);
    else if (MSG_IS_REQUEST(message->type))
        client_refuse(client, &a->out,
                      "the job's coordinator does not know this request; use a library no "
                      "newer than the cluster's plugin");
}

static void take_from_agent(struct attempt *a, struct agent *agent, const struct message *message)
{
    if (message->slot)
        take_from_client(a, agent, message);
    else if (message->type == MSG_DONE)
        on_done(a, agent, message);
    else if (message->type == MSG_TERMED)
        on_termed(a, agent, message->a);
    else if (message->type == MSG_INTERRUPTED)
        on_interrupted(a, agent);
    else if (message->type == MSG_CONTAINED)
        on_contained(a, message);
    else if (message->type == MSG_WOKEN)
        on_woken(a, agent);
    else if (message->type == MSG_ASKED)
        stopping_offer(a);
    else if (message->type == MSG_SCRIPT_ENDED)
        on_script_ended(a, agent, (int)message->a);
    else if (message->type == MSG_PING)
        agent_send(agent, &a->out, (struct message){ .type = MSG_PONG });
}

static void take_heard(struct attempt *a, uint32_t id, const struct message *message, bool broken)
{
    struct agent *agent = agents_find(&a->agents, id);
    if (agent && !message)
        on_agent_lost(a, agent, broken);
    else if (agent && agent->welcomed)
        take_from_agent(a, agent, message);
    else if (!agent && message && message->type == MSG_HELLO)
        on_hello(a, id, message);
}

static void take_event(struct attempt *a, const struct event *event)
{
    struct folder *f = a->folders.all[event->folder];
    switch (event->type) {
    case EVENT_TIME:
        break;
    case EVENT_HEARD:
        take_heard(a, event->heard.agent, event->heard.message, event->error != NULL);
        break;
    case EVENT_JOB:
        on_job(a, event);
        break;
    case EVENT_REQUEUED:
        on_requeued(a, event);
        break;
    case EVENT_OPENED:
        on_opened(a, f, event);
        break;
    case EVENT_BEGUN:
    case EVENT_COMMITTED:
        on_stored(a, f, event);
        break;
    case EVENT_LOOKED:
        on_looked(a, f, event);
        break;
    case EVENT_STIRRED:
        EACH_FOLDER (a, each)
            watch_stir(&each->watch);
        break;
    case EVENT_NODES:
        blame_take_nodes(&a->blame, event->failed_nodes, !event->error);
        break;
    case EVENT_SUPERSEDED:
        on_superseded(a);
        break;
    case EVENT_GPUS:
        on_gpus(a, event->failed_nodes);
        break;
    case EVENT_REQUESTS:
        on_requests(a, event->posted.requests, event->posted.count);
        break;
    }
}

static void run_rules(struct attempt *a)
{
    leave_rule(a);
    deadline_rule(a);
    EACH_FOLDER (a, f) {
        if (!folder_is_open(f))
            continue;
        group_rule(a, f);
        save_rule(a, f);
        vote_rule(a, f);
        watch_rule(a, f);
        cut_off_rule(a, f);
        hang_rule(a, f);
        stage_rule(a, f);
        pace_rule(a, f);
    }
    idle_count_rule(a);
    requests_rule(a);
    stop_count_rule(a);
    step_end_rule(a);
    stop_rule(a);
    resubmit_rule(a);
    ending_rule(a);
    job_rule(a);
}

static bool is_under_way(const struct attempt *a)
{
    return a->life.state != LIFE_STARTING && a->life.state != LIFE_OVER;
}

msec_t attempt_next(struct attempt *a, const struct event *event, msec_t now)
{
    out_set_time(&a->out, now);
    if (a->life.state != LIFE_OVER)
        take_event(a, event);
    do {
        out_begin_pass(&a->out);
        if (is_under_way(a))
            run_rules(a);
    } while (a->out.moved);
    if (is_under_way(a))
        status_rule(a);
    return a->out.wake;
}

bool attempt_has_ranks(const struct attempt *a)
{
    return has_ranks(a);
}
