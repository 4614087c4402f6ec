#include "coordinator/core/moves/decide.h"

#include <inttypes.h>

#include "coordinator/core/moves/notes.h"
#include "coordinator/core/queries/holes.h"
#include "coordinator/core/queries/resume.h"

static void clear_stalls(struct attempt *a)
{
    verdict_set_stalls(&a->verdict, 0);
    a->root->memory.needs_whole = false;
}

static void blame_hole(struct attempt *a)
{
    struct memory *run = &a->root->memory;
    run->needs_whole = true;
    run->too_short = larger(run->too_short, a->job.view.length);
}

static void note_start_time(struct attempt *a)
{
    struct memory *run = &a->root->memory;
    msec_t took = holes_start_time(a);
    if (run->judged || !took)
        return;
    run->start_before = run->start_time;
    run->start_time = took;
}

static void count_stall(struct attempt *a, bool trusted)
{
    struct verdict *verdict = &a->verdict;
    bool own_fault = reason_is_crash(a->stop.cause.reason) && !verdict->hopeless;
    if (a->root->memory.judged) /* by a coordinator before us */
        return;
    if (trusted)
        clear_stalls(a);
    else if (!verdict->progressed && had_its_chance(a) && hole_may_be_too_short(a))
        blame_hole(a);
    else if (!verdict->progressed && had_its_chance(a))
        verdict_set_stalls(verdict, verdict->stalls + 1);
    if (!reason_is_crash(a->stop.cause.reason) && !has_faulty_nodes(a))
        a->root->memory.spared += holes_spared(a);
    EACH_FOLDER (a, f) {
        bool crashed_here = own_fault && folder_is_open(f) && is_active(a, f);
        if (crashed_here && !has_faulty_nodes(a) && note_crash(a, f))
            verdict_set_stalls(verdict, 0); /* the older checkpoint gets its chance */
    }
    if (verdict->hopeless) /* for the next start, should Slurm requeue the job anyway */
        verdict_set_stalls(verdict, STALLS_MAX);
    a->root->memory.judged = true;
    remember(a, a->root);
}

/* The script was past these when the stop came. */
static void note_runs_that_ended(struct attempt *a)
{
    bool failed = has_faulty_nodes(a) || reason_is_crash(a->stop.cause.reason);
    if (failed || a->life.script_ended || a->terms.hit)
        return;
    EACH_FOLDER (a, f) {
        if (f->group.left_at < a->stop.cause.since)
            note_run_end(a, f);
    }
}

/* On a line of its own, to be copied. */
void tell_how_to_go_on(struct attempt *a)
{
    tell(&a->out, "to go on: %s", command_to_go_on(a));
}

static void give_up(struct attempt *a, const char *why)
{
    /* From 24.05, Slurm itself requeues a job that ends in its grace. */
    bool may_start_again = a->job.view.in_grace && a->plan->resume_by == RESUME_BY_REQUEUE;
    verdict_enter(&a->verdict, VERDICT_GIVE_UP);
    tell(&a->out, "not resuming, since %s. The run is unfinished", why);
    tell_how_to_go_on(a);
    if (a->verdict.stop_file && may_start_again)
        tell(&a->out, "the STOP file stays, since Slurm may start a preempted job again; remove it "
                      "before you go on");
    else if (a->verdict.stop_file)
        emit(&a->out, (struct action){ .type = ACTION_OBEY_STOP });
    verdict_record_why(&a->verdict, &a->out, why);
}

static void tell_of_resume(struct attempt *a)
{
    const struct plan *plan = a->plan;
    int64_t number = (int64_t)plan->attempt + 1;
    int64_t spared = a->root->memory.spared;
    const char *blamed = has_faulty_nodes(a) ? ", with the fault laid on " : "";
    if (spared > 0)
        tell(&a->out,
             "requeueing (resume %" PRId64 "; its attempts add up to %.2f of the %" PRId64
             " time limits that it may use)%s%s",
             number, (double)number - (double)spared / SPARED_PER_ATTEMPT, plan->settings.max + 1,
             blamed, a->blame.faulty);
    else
        tell(&a->out, "%s (resume %" PRId64 " of %" PRId64 ")%s%s",
             plan->local                          ? "starting the command again"
             : plan->resume_by == RESUME_BY_RERUN ? "asking for a new allocation"
                                                  : "requeueing",
             number, plan->settings.max, blamed, a->blame.faulty);
}

static void resume(struct attempt *a)
{
    verdict_enter(&a->verdict, VERDICT_RESUME);
    if (a->verdict.stalls > 0 && had_its_chance(a))
        tell(&a->out, "this attempt made no progress; one more like it will end the job");
    if (a->requeue.state == REQUEUE_DONE)
        tell(&a->out, "the job is back in the queue already");
    else
        tell_of_resume(a);
    record(&a->out, 0, "requeue", -1, reason_name(a->stop.cause.reason));
}

void decide(struct attempt *a, bool trusted)
{
    enum reason cause = a->stop.cause.reason;
    if (!is_undecided(a))
        return;
    out_note_move(&a->out);
    if (cause == REASON_TIMEOUT || a->stop.drained)
        note_orderly_stop(a);
    note_runs_that_ended(a);
    note_start_time(a);
    count_stall(a, trusted);
    const char *obstacle = resume_obstacle(a, cause);
    verdict_set_stalled_out(&a->verdict, !obstacle && a->verdict.stalls >= STALLS_MAX);
    if (a->verdict.stalled_out)
        obstacle =
            cause == REASON_TIMEOUT ? STALLED
                " (the program must load its checkpoint, train, and save within one time limit)"
                                    : STALLED;
    /* Slurm's own requeue cannot be undone; the next start looks at the obstacles again. */
    if (obstacle && a->requeue.state != REQUEUE_DONE)
        give_up(a, obstacle);
    else
        resume(a);
}

static void reconsider(struct attempt *a)
{
    tell(&a->out, "there is progress after all");
    verdict_enter(&a->verdict, VERDICT_NONE);
    decide(a, false);
    if (a->verdict.state == VERDICT_RESUME)
        requeue_want(&a->requeue, &a->out, a->plan);
}

void count_progress(struct attempt *a, struct folder *f)
{
    struct memory *run = &a->root->memory;
    verdict_set_progressed(&a->verdict, true);
    stage_note_progress(&f->stage);
    stage_note_progress(&f->base->stage);
    f->memory.load_crashes = 0;
    f->memory.fell_back = false;
    /* At once, and not at the end: a dead node must not leave the count standing. */
    if (a->verdict.stalls > 0 || !run->progressed) {
        clear_stalls(a);
        run->gpu_faults = 0;
        run->progressed = true;
        remember(a, a->root);
    }
    if (a->verdict.state == VERDICT_GIVE_UP && a->verdict.stalled_out)
        reconsider(a);
}
