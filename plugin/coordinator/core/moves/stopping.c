#include "coordinator/core/moves/stopping.h"

#include "coordinator/core/moves/notes.h"
#include "coordinator/core/queries/resume.h"

static void announce(struct attempt *a, enum reason reason)
{
    struct out *out = &a->out;
    const struct limit *limit = &a->deadline.limit;
    bool ending = job_is_ending(&a->job);
    const char *then = has_ranks(a) && is_running(a) ? "; asking for a checkpoint" : "";
    if (reason == REASON_TIMEOUT && ending)
        tell(out, "the job has passed its time limit%s", then);
    else if (reason == REASON_TIMEOUT)
        tell(out, "the %s's time limit is %s away%s", limit->of_step ? "step" : "job",
             SHOW(limit->end - out->now), then);
    else if (reason == REASON_PREEMPT)
        tell(out, "the job is being preempted, with %s to go%s",
             SHOW((ending ? a->job.kill_at : a->job.view.end) - out->now), then);
    else if (reason == REASON_REQUEUE)
        tell(out, "Slurm has requeued the job, by a command, a preemption or a node's failure%s",
             then);
    else if (reason == REASON_SIGNAL && !requests_own_stop(a))
        tell(out, "SIG%s came from outside, and is taken as a request to stop%s",
             signal_name(a->plan->settings.signal.number), then);
}

void stopping_set_cause(struct attempt *a, enum reason reason, bool guessed)
{
    if (a->stop.cause.reason == reason)
        return;
    stop_set_cause(&a->stop, (struct cause){ reason, a->out.now, guessed });
    out_note_move(&a->out);
    handlers_forget(&a->handlers);
    EACH_FOLDER (a, f)
        vote_end_back_off(&f->vote);
}

void stopping_want(struct attempt *a, enum reason reason)
{
    if (!stop_may_change_cause(&a->stop, reason, is_running(a)))
        return;
    stopping_set_cause(a, reason, false);
    if (a->life.state == LIFE_RUNNING)
        announce(a, reason);
}

void stopping_offer(struct attempt *a)
{
    if (is_running(a) && is_undecided(a))
        stopping_want(a, REASON_SIGNAL);
}

void stopping_call_off(struct attempt *a, bool keep_cause)
{
    if (is_stopping(a)) {
        agents_send(&a->agents, &a->out, (struct message){ .type = MSG_RELEASE });
        round_drop(&a->round);
    }
    stop_call_off(&a->stop, &a->out, keep_cause);
    handlers_forget(&a->handlers);
    deadline_outdate(&a->deadline);
}

void stopping_refuse(struct attempt *a, const char *why)
{
    note_stop_request(a, false);
    EACH_TAKEN (&a->requests, kept) {
        if (kept->request.verb != REQUEST_CHECKPOINT)
            requests_refuse(kept, &a->out, why);
    }
    stopping_call_off(a, false);
}

static void pause_shells(struct attempt *a, enum stop_state state, int signal)
{
    struct message pause = { .type = MSG_PAUSE, .a = a->stop.cause.reason, .b = signal };
    stop_enter(&a->stop, &a->out, state);
    round_start(&a->round, &a->out, &a->agents, pause, ASK_ALL);
}

void stopping_pause(struct attempt *a, const struct way *way, int signal)
{
    stop_take_way(&a->stop, way);
    pause_shells(a, STOP_PAUSING, signal);
}

/* A script that is in charge waits for its sruns, so their agents must be free to end. */
void stopping_ask(struct attempt *a, struct message question)
{
    round_start(&a->round, &a->out, &a->agents, question,
                a->stop.way.script_in_charge ? ASK_LEAD : ASK_ALL);
}

void stopping_drain(struct attempt *a)
{
    stop_enter(&a->stop, &a->out, STOP_DRAINING);
    stopping_ask(a, (struct message){ .type = MSG_DRAIN });
}

void stopping_cut(struct attempt *a)
{
    if (may_still_save(a))
        pause_shells(a, STOP_CUTTING, 0);
}

void stopping_give_up(struct attempt *a, const char *why)
{
    verdict_set_hopeless(&a->verdict, why);
    if (!a->stop.cause.reason)
        stopping_set_cause(a, REASON_FAILURE, false);
    stopping_cut(a);
}

bool stopping_for_loss(struct attempt *a, const struct folder *f, const char *what)
{
    if (!folder_has_lost_all(f))
        return false;
    if (!a->verdict.hopeless)
        tell(&a->out, "%s cannot go on, since its checkpoints in %s are gone", what, f->dir);
    stopping_give_up(a, GONE);
    return true;
}

void stopping_end(struct attempt *a)
{
    round_drop(&a->round);
    stop_enter(&a->stop, &a->out, STOP_DONE);
    life_enter(&a->life, &a->out, LIFE_ENDING);
    agents_send(
        &a->agents, &a->out,
        (struct message){ .type = MSG_END,
                          .a = a->verdict.program_harms ? END_PROGRAMS_FIRST : END_GENTLY });
}

void tell_of_stray(struct attempt *a, const char *signal)
{
    tell(&a->out,
         "SIG%s came from outside, and is passed on. Exit code 0 after it proves nothing, and "
         "becomes 75",
         signal);
}

void settle_terms(struct attempt *a, bool pass)
{
    bool is_scripts_doing = is_stopping(a) && a->stop.way.script_in_charge;
    bool are_strays = pass && is_undecided(a) && !is_scripts_doing;
    if (are_strays && terms_pass_strays(&a->terms, &a->out, &a->agents))
        tell_of_stray(a, "TERM");
    terms_settle(&a->terms, &a->out, &a->agents, pass);
}

void settle_explained_terms(struct attempt *a, bool pass)
{
    if (!a->terms.unexplained_since)
        settle_terms(a, pass);
}
