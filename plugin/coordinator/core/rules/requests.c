#include "coordinator/core/rules/requests.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/prospects.h"
#include "coordinator/core/queries/resume.h"
#include "util/text.h"

static void fulfil(struct attempt *a, struct kept_request *kept, const char *detail)
{
    requests_answer(kept, &a->out, REQUEST_DONE, folder_saved_step(current_folder(a)), detail);
}

static const char *next_step(const struct attempt *a, enum request_verb verb)
{
    if (!is_running(a))
        return "the attempt is ending already";
    if (has_ranks(a))
        return "asking the ranks to save";
    return a->handlers.idle.count > 0 && verb != REQUEST_CHECKPOINT
               ? "signalling the program"
               : "waiting for the program's next checkpoint";
}

static void take(struct attempt *a, struct kept_request *kept)
{
    enum request_verb verb = kept->request.verb;
    bool must_resume = verb == REQUEST_REQUEUE && is_undecided(a);
    const char *obstacle = must_resume ? resume_obstacle(a, REASON_SIGNAL) : NULL;
    char why[sizeof kept->request.detail];
    if (verb >= REQUEST_VERBS) {
        requests_refuse(kept, &a->out,
                        "the job's coordinator is older than the command, and does not know it");
    } else if (obstacle) {
        text_format(why, sizeof why,
                    "the job would not resume, since %s; autoresume stop saves it and ends it",
                    obstacle);
        requests_refuse(kept, &a->out, why);
    } else if (!a->stop.cause.reason && hang_in_the_way(a)) {
        requests_refuse(kept, &a->out, hang_in_the_way(a));
    } else {
        tell(&a->out, "autoresume %s was given; %s", request_verb_name(verb), next_step(a, verb));
        if (verb == REQUEST_STOP)
            note_stop_request(a, true);
        requests_answer(kept, &a->out, REQUEST_TAKEN, -1, next_step(a, verb));
    }
}

void on_requests(struct attempt *a, const struct request *posted, int count)
{
    status_note_written(&a->status);
    requests_forget_answered(&a->requests, posted, count);
    for (int i = 0; i < count && a->status.state != STATUS_FINAL; i++) {
        struct kept_request *kept = requests_add(&a->requests, &posted[i], a->out.now);
        if (kept)
            take(a, kept);
    }
}

static void mind_program_without_ranks(struct attempt *a, struct kept_request *kept)
{
    const struct idle_count *idle = &a->handlers.idle;
    bool is_expected =
        current_folder(a)->offer.ours && !due(&a->out, program_is_absent(a, kept->since).from);
    if (is_expected || !due(&a->out, a->life.settled_at))
        return;
    if (idle->count < 0 || idle->at < kept->since) {
        if (!idle->round.open)
            handlers_count_idly(&a->handlers, &a->out, &a->agents, a->plan, signal_is_used(a));
        return;
    }
    const char *why = idle->count > 0 ? "the program saves on a signal, and may end on it; use "
                                        "autoresume requeue, which starts it again"
                                      : await_dead_end(a, kept->since);
    if (why)
        requests_refuse(kept, &a->out, why);
}

static void mind_checkpoint(struct attempt *a, struct kept_request *kept)
{
    struct dead_end failure = ranks_cannot_save(a, kept->since);
    bool failed = due(&a->out, failure.from);
    if (is_saved_since(a, kept->since))
        fulfil(a, kept, "");
    else if (failed)
        requests_refuse(kept, &a->out, failure.why);
    else if (is_running(a) && !has_ranks(a))
        mind_program_without_ranks(a, kept);
}

static bool may_train_on(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->group.stopped || (f->group.left > 0 && ranks_are_asked(a)))
            return false;
    }
    bool has_had_term = a->terms.unexplained_since || a->terms.hit;
    return (is_running(a) || ranks_are_asked(a)) && !has_had_term;
}

/* With no deadline near, it is better to train on than to keep trying with the shells paused. */
static void mind_stop(struct attempt *a)
{
    /* A stop that was taken over has no time of its own. */
    struct dead_end failure = ranks_cannot_save(a, larger(a->stop.cause.since, a->out.began));
    if (due(&a->out, failure.from) && may_train_on(a))
        stopping_refuse(a, failure.why);
}

void requests_rule(struct attempt *a)
{
    EACH_TAKEN (&a->requests, kept) {
        if (kept->request.verb == REQUEST_CHECKPOINT)
            mind_checkpoint(a, kept);
    }
    if (!requests_want_stop(a) || !is_undecided(a) || job_is_ending(&a->job))
        return;
    if (requests_own_stop(a))
        mind_stop(a);
    else if (!a->life.script_ended)
        stopping_offer(a);
}

/* A program that got the signal may have ended on it, and left only an older checkpoint. */
static bool is_unsaved(const struct attempt *a, const struct conclusion *conclusion)
{
    const struct folder *f = current_folder(a);
    bool saved_in_stop = larger(f->saved_at, f->watch.seen_at) >= a->stop.signal.at;
    return conclusion->step > conclusion->saved_step || !f->visit.saved || !saved_in_stop;
}

void answer_requests_at_end(struct attempt *a, const struct conclusion *conclusion, const char *why)
{
    bool resumes = conclusion->resumes;
    char detail[sizeof a->requests.all->request.detail] =
        "the job was requeued first, and ends at its next start";
    /* Slurm may start a job again that ends in its grace. */
    if (a->root->memory.stop_given && !resumes && !a->job.view.in_grace) {
        a->root->memory.stop_done = true;
        remember(a, a->root);
    }
    if (!resumes)
        text_format(detail, sizeof detail, "the job has ended first: %s", why);
    EACH_TAKEN (&a->requests, kept) {
        enum request_verb verb = kept->request.verb;
        bool stopped = verb == REQUEST_STOP && a->verdict.state == VERDICT_GIVE_UP;
        if (stopped || (verb == REQUEST_REQUEUE && resumes))
            fulfil(a, kept,
                   is_unsaved(a, conclusion) ? "no new checkpoint was seen as it stopped" : "");
        else
            requests_answer(kept, &a->out, REQUEST_REFUSED, -1,
                            verb == REQUEST_CHECKPOINT && resumes
                                ? "the job was requeued before it could save"
                                : detail);
    }
}
