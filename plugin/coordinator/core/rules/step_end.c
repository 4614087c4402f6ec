#include "coordinator/core/rules/step_end.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/stopping.h"

#define ANSWER_PATIENCE (10 * SECOND)

void on_step_ended(struct attempt *a, struct client *client, bool failed)
{
    client_set_wait(client, WAIT_FOR_NEXT_CHECK);
    step_ends_add(&a->step_ends, failed);
}

static void move_clients(struct attempt *a, enum client_wait from, enum client_wait to)
{
    EACH_WELCOMED (&a->agents, agent) {
        for (struct client *client = agent->clients; client; client = client->next) {
            if (client->wait != from)
                continue;
            client_set_wait(client, to);
            if (to == WAIT_NONE)
                client_tell(client, &a->out, (struct message){ .type = MSG_CONTINUE });
        }
    }
}

static bool script_is_ours_to_hold(const struct attempt *a)
{
    return is_running(a) && !is_left_alone(a);
}

static void interrupt(struct attempt *a)
{
    tell(&a->out, "%s has died or restarted under the job", a->blame.dead);
    if (is_undecided(a) && !job_is_ending(&a->job))
        stopping_set_cause(a, REASON_REQUEUE, false);
    stopping_cut(a);
}

/* Slurm tells srun of a node's failure before it signals the script. */
static bool await_evidence(struct attempt *a)
{
    const struct step_check *check = &a->step_ends.current;
    bool ready = await_nodes(a, false);
    bool is_in_doubt = check->any_failed || a->blame.had_suspects;
    if (is_in_doubt)
        ready &= await_job(a, check->since) || due(&a->out, check->since + ANSWER_PATIENCE);
    if (ready && *a->blame.dead)
        interrupt(a);
    return ready && !(is_in_doubt && job_is_ending(&a->job));
}

/* A job that we leave to Slurm may get an srun's 0 before the script gets its SIGTERM. */
static bool awaits_scripts_term(const struct attempt *a)
{
    return is_running(a) && is_left_alone(a) && job_is_ending(&a->job) && lead_runs_script(a) &&
           a->step_ends.has_unchecked_loss && !a->terms.passed;
}

void step_end_rule(struct attempt *a)
{
    struct step_ends *ends = &a->step_ends;
    if (script_is_ours_to_hold(a) && ends->unasked_gap && *a->blame.dead)
        interrupt(a); /* Slurm's answer may come after its check has closed */
    else if (script_is_ours_to_hold(a))
        step_ends_add_unasked(ends, &a->out);
    if (!ends->current.wanted && ends->next.wanted) {
        step_ends_begin_check(ends, a->out.now);
        move_clients(a, WAIT_FOR_NEXT_CHECK, WAIT_FOR_CHECK);
        if (script_is_ours_to_hold(a))
            blame_doubt_nodes(&a->blame);
    }
    if (!ends->current.wanted || awaits_scripts_term(a))
        return;
    if (script_is_ours_to_hold(a) && !await_evidence(a))
        return;
    /* The order to pause, if there is one, has gone ahead of this on the same link. */
    move_clients(a, WAIT_FOR_CHECK, WAIT_NONE);
    step_ends_close_check(ends, &a->out, script_is_ours_to_hold(a));
}
