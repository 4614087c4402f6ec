#include "coordinator/core/rules/resubmit.h"

#include "coordinator/core/moves/await.h"

#define ANSWER_PATIENCE (10 * SECOND)

void on_resubmit(struct attempt *a, struct client *client)
{
    client_set_wait(client, WAIT_TO_RESUBMIT);
    life_ask_resubmit(&a->life, a->out.now);
}

static void answer(struct attempt *a, struct client *client, bool allowed)
{
    client_set_wait(client, WAIT_NONE);
    if (allowed)
        client_tell(client, &a->out, (struct message){ .type = MSG_CONTINUE });
    else
        client_refuse(client, &a->out,
                      is_left_alone(a)                      ? "the job was cancelled"
                      : a->verdict.state == VERDICT_GIVE_UP ? "the run is to stop here"
                                                            : "autoresume continues the job");
}

void resubmit_rule(struct attempt *a)
{
    msec_t since = a->life.resubmit_since;
    bool in_stop = a->stop.state != STOP_IDLE;
    if (!since)
        return;
    if (!in_stop && !await_job(a, since) && !due(&a->out, since + ANSWER_PATIENCE))
        return;
    bool is_left_to_limit = is_left_alone(a) && a->job.view.state != JOB_IS_CANCELLED;
    bool allowed = !in_stop && (!job_is_ending(&a->job) || is_left_to_limit);
    life_answer_resubmit(&a->life, allowed);
    EACH_WELCOMED (&a->agents, agent) {
        for (struct client *client = agent->clients; client; client = client->next) {
            if (client->wait == WAIT_TO_RESUBMIT)
                answer(a, client, allowed);
        }
    }
}
