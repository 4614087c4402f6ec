#include "coordinator/core/rules/ending.h"

#include <inttypes.h>
#include <sys/wait.h>

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/describe.h"
#include "coordinator/core/queries/holes.h"
#include "coordinator/core/queries/resume.h"
#include "coordinator/core/rules/finish.h"
#include "coordinator/core/rules/job.h"
#include "protocol/constants.h"

#define TRAP_PATIENCE (30 * SECOND)
#define ANSWER_PATIENCE (10 * SECOND)
#define RETRIES_MAX 10000
#define GPU_FAULTS_MAX 3

void on_script_ended(struct attempt *a, struct agent *agent, int status)
{
    agent_note_task_end(agent, status);
    if (agent->lead)
        life_end_script(&a->life, status);
}

void on_gpus(struct attempt *a, const char *failed)
{
    struct memory *run = &a->root->memory;
    if (a->blame.gpus != GPUS_CHECKING)
        return;
    blame_take_gpus(&a->blame, NULL);
    if (!*failed || !is_undecided(a))
        return;
    record(&a->out, 0, "gpu", -1, failed);
    /* A driver that fails the check everywhere must not send a bug round the whole cluster. */
    if (run->gpu_faults >= GPU_FAULTS_MAX) {
        tell(&a->out,
             "%d failures in a row were laid on GPUs, with no progress; this one counts as the "
             "program's own",
             GPU_FAULTS_MAX);
        return;
    }
    run->gpu_faults++;
    remember(a, a->root);
    blame_take_gpus(&a->blame, failed);
}

static void take_refusal(struct attempt *a, const char *why)
{
    tell(&a->out, "Slurm refuses to requeue the job (%s). The run is unfinished", why);
    tell_how_to_go_on(a);
    verdict_record_why(&a->verdict, &a->out, why);
    verdict_enter(&a->verdict, VERDICT_GIVE_UP);
    requeue_enter(&a->requeue, REQUEUE_NONE);
    if (!job_is_ending(&a->job))
        stopping_cut(a);
}

void on_requeued(struct attempt *a, const struct event *event)
{
    const char *why = event->error ? event->error : "it had no effect";
    if (a->requeue.state != REQUEUE_SENT)
        return;
    requeue_enter(&a->requeue, REQUEUE_WANTED);
    if (!event->error && !job_view_runs(&event->job))
        on_view(a, &event->job);
    if (a->requeue.state != REQUEUE_WANTED)
        return;
    if (event->final || a->requeue.failures >= RETRIES_MAX)
        take_refusal(a, why);
    else
        requeue_back_off(&a->requeue, &a->out, why);
}

/* It has exited 0, as a program does that stops on a timer of its own. */
static bool lacks_end_file(const struct attempt *a)
{
    return a->life.script_status == 0 && *a->plan->settings.until && !a->verdict.end_file;
}

/* Not if it has requeued itself, or Slurm has: then there is more to do. */
static bool has_run_to_its_end(const struct attempt *a)
{
    bool job_runs_on = a->job.seen_at >= a->life.since && !job_is_ending(&a->job);
    bool succeeded = a->life.script_status == 0 && !a->terms.passed && !lacks_end_file(a);
    return succeeded && job_runs_on && !a->plan->below_script;
}

static void tell_of_own_end(struct attempt *a)
{
    const struct plan *plan = a->plan;
    struct exit_text how = exit_show(a->life.script_status);
    bool crashed = a->life.script_status != 0 && !a->terms.passed;
    bool is_unlisted = plan->settings.resume && !resume_is_listed(a, REASON_FAILURE);
    const char *what = lead_runs_script(a) ? "script" : "command";
    tell(&a->out, "the %s %s, by itself, so %s%s", what, how.text,
         plan->local ? "it is not started again" : "the job is not requeued",
         crashed && is_unlisted ? "; with failure in --auto-resume-on it would be resumed" : "");
    verdict_record_why(&a->verdict, &a->out, how.text);
}

/* Whether `status` is what became of a task's 0 after a stray signal. */
static bool is_strayed_tasks(const struct attempt *a, int status)
{
    return (a->terms.strayed || a->terms.interrupted) && status == W_EXITCODE(EXIT_UNFINISHED, 0);
}

/* The script itself has exited 0 on it, or passes on what became of a task's 0. */
static bool was_ended_by_stray(const struct attempt *a)
{
    const struct terms *terms = &a->terms;
    int status = a->life.script_status;
    bool is_scripts = (terms->passed || terms->script_interrupted) && status == 0;
    return is_undecided(a) && (is_strayed_tasks(a, status) || is_scripts);
}

static bool has_lost_last_save(const struct attempt *a)
{
    return has_run_to_its_end(a) && is_undecided(a) && a->root->watch.did_not_fit &&
           a->root->group.size == 0;
}

static void end_by_itself(struct attempt *a)
{
    bool by_stray = was_ended_by_stray(a);
    if (by_stray)
        life_end_script(&a->life, W_EXITCODE(EXIT_UNFINISHED, 0));
    if (has_run_to_its_end(a)) {
        EACH_FOLDER (a, f)
            note_run_end(a, f);
        a->root->memory.finished = true;
        a->root->memory.completions++;
        remember(a, a->root);
    }
    if (is_undecided(a))
        tell_of_own_end(a);
    /* A batch job's state tells that it was cut short, and a terminal's user knows. An srun has
     * only its exit code. */
    bool is_srun = a->plan->resume_by != RESUME_BY_REQUEUE && !a->plan->local;
    bool would_look_finished = is_srun && is_left_alone(a) && a->life.script_status == 0;
    finish_attempt(a, would_look_finished || by_stray ? EXIT_UNFINISHED : FINISH_AS_SCRIPT);
}

/* The cause to go on after the script has ended, if there is one. */
static enum reason interruption(const struct attempt *a)
{
    enum reason cause = a->stop.cause.reason;
    if (is_left_alone(a) || a->terms.passed)
        return REASON_NONE;
    if (!is_undecided(a) || a->requeue.state == REQUEUE_DONE || a->terms.hit)
        return cause ? cause : REASON_REQUEUE;
    if (a->life.script_status == 0 && *a->blame.dead)
        return REASON_REQUEUE;
    if (a->life.script_status == 0)
        return lacks_end_file(a) && !a->life.resubmitted ? REASON_TIMEOUT : REASON_NONE;
    if (job_is_ending(&a->job) || a->job.view.in_grace)
        return cause;
    if (has_faulty_nodes(a) && a->plan->settings.resume)
        return REASON_REQUEUE;
    return resume_is_listed(a, REASON_FAILURE) && !a->life.resubmitted ? REASON_FAILURE
                                                                       : REASON_NONE;
}

static bool has_failed(const struct attempt *a)
{
    return a->life.script_status != 0 && is_undecided(a) && !job_is_ending(&a->job);
}

static bool await_evidence(struct attempt *a)
{
    msec_t since = a->life.since;
    bool out_of_patience = due(&a->out, since + ANSWER_PATIENCE);
    bool ready = await_job(a, since) && !is_committing(a);
    /* A checkpoint may have come just before the limit, and would save the run from its end. */
    bool may_stall_out =
        a->stop.cause.reason == REASON_TIMEOUT && a->verdict.stalls > 0 && is_undecided(a);
    bool may_have_lost_save = a->root->watch.fails_quietly && a->root->group.size == 0;
    if (has_failed(a) || a->verdict.stalled_out || may_stall_out || may_have_lost_save ||
        *a->plan->settings.until)
        ready &= await_looks(a, since);
    if (is_undecided(a) && !job_is_ending(&a->job))
        ready &= await_nodes(a, has_failed(a));
    if (!ready && !out_of_patience)
        return false;
    bool was_told_to_end = a->terms.passed || a->job.view.in_grace;
    return !has_failed(a) || was_told_to_end || await_gpus(a);
}

static void judge(struct attempt *a)
{
    enum reason cause = interruption(a);
    struct exit_text how = exit_show(a->life.script_status);
    if (!cause && !has_lost_last_save(a)) {
        end_by_itself(a);
        return;
    }
    if (!cause) {
        verdict_set_hopeless(&a->verdict, "the program's last save did not fit");
        cause = REASON_FAILURE;
    } else if (cause == REASON_FAILURE) {
        tell(&a->out, "the %s %s", a->plan->local ? "command" : "script", how.text);
        life_take_up_crash(&a->life, a->life.script_status);
    } else if (lacks_end_file(a) && is_undecided(a) && !has_faulty_nodes(a)) {
        tell(&a->out, "the %s %s, but there is no %s yet, so the run is unfinished",
             a->plan->local ? "command" : "script", how.text, a->plan->settings.until);
    } else if (is_undecided(a) && !job_is_ending(&a->job) && has_faulty_nodes(a)) {
        tell(&a->out, "the script %s, and %s %s", how.text, a->blame.faulty,
             a->blame.gpus == GPUS_BLAMED ? "is at fault" : "has died or restarted");
    }
    stopping_set_cause(a, cause, false);
    decide(a, false);
    stopping_end(a);
}

/* The traps run before the requeue, so that Slurm's own signals do not cut them short. */
static void await_traps(struct attempt *a)
{
    msec_t waited = a->out.now - a->life.since;
    msec_t until = clock_earlier(a->life.since + TRAP_PATIENCE, hard_end(a) - 2 * SECOND);
    if (!a->life.script_ended && !due(&a->out, until))
        return;
    if (!a->life.script_ended && waited >= SECOND)
        tell(&a->out,
             "the script is still running %s after its SIGTERM, in a trap or waiting for a "
             "command; it is not waited for any longer",
             SHOW(waited));
    /* For the steps that traps have started. */
    agents_send(&a->agents, &a->out, (struct message){ .type = MSG_END });
    life_enter(&a->life, &a->out, LIFE_CLOSING);
}

static int final_code(const struct attempt *a)
{
    int crash = a->life.crash_status;
    if (is_left_alone(a))
        return a->life.script_ended && a->life.script_status ? FINISH_AS_SCRIPT : EXIT_UNFINISHED;
    if (a->verdict.state != VERDICT_GIVE_UP || !crash || is_strayed_tasks(a, crash))
        return EXIT_UNFINISHED;
    if (crash == a->life.script_status)
        return FINISH_AS_SCRIPT;
    return WIFEXITED(crash) ? WEXITSTATUS(crash) : 128 + WTERMSIG(crash);
}

static void close_attempt(struct attempt *a)
{
    const struct requeue *requeue = &a->requeue;
    if (requeue->state == REQUEUE_WANTED || requeue->state == REQUEUE_SENT)
        return;
    /* A trap that was slow has until Slurm's SIGKILL. */
    bool trap_runs = !a->life.script_ended && job_is_ending(&a->job);
    if (trap_runs && !due(&a->out, a->job.kill_at - SECOND))
        return;
    /* A node that was away gets its signals again a minute later, and they name no attempt. */
    bool may_hasten = a->plan->fast_requeue != TIME_OFF && !*a->blame.dead;
    /* At the last moment: the begin time must still lie ahead when Slurm has cleaned up. */
    if (requeue->ours && requeue->state == REQUEUE_DONE && may_hasten)
        emit(&a->out, (struct action){ .type = ACTION_HASTEN });
    finish_attempt(a, final_code(a));
}

static void tell_of_next(struct attempt *a, const struct hole_choice *choice)
{
    const struct next_limits *next = &choice->next;
    if (next->limit)
        tell(&a->out, "%" PRId64 " step%s left, so the next attempt asks for only %s",
             choice->steps_left, choice->steps_left == 1 ? " is" : "s are", SHOW(next->limit));
    if (next->least == a->plan->fill.whole)
        tell(&a->out, "the next attempt waits for its whole limit, since %s", choice->why);
    else if (next->least != next->limit)
        tell(&a->out, "the next attempt takes any hole of %s or more, since %s", SHOW(next->least),
             choice->why);
}

static void send_requeue(struct attempt *a)
{
    bool hurried = job_is_ending(&a->job) || a->job.view.in_grace;
    struct conclusion conclusion = describe_conclusion(a, false);
    struct hole_choice choice = holes_choose(a);
    if (takes_holes(a) && a->requeue.failures == 0)
        tell_of_next(a, &choice);
    requeue_enter(&a->requeue, REQUEUE_SENT);
    /* The requeue's SIGTERM ends a script that has no agent, and Slurm then kills us. */
    if (a->plan->below_script && a->life.state == LIFE_CLOSING)
        record_conclusion(a, EXIT_UNFINISHED);
    emit(&a->out,
         (struct action){ ACTION_REQUEUE, .requeue = { a->blame.faulty, hurried ? 0 : spare_time(a),
                                                       &conclusion, choice.next } });
}

/* Its programs would write over the later attempt's files, and its traps clean up after that. */
void on_superseded(struct attempt *a)
{
    verdict_enter(&a->verdict, VERDICT_SUPERSEDED);
    agents_send(&a->agents, &a->out, (struct message){ .type = MSG_END, .a = END_ALL_AT_ONCE });
    finish_attempt(a, EXIT_UNFINISHED);
}

void ending_rule(struct attempt *a)
{
    if (is_running(a) && a->life.script_ended) {
        blame_doubt_nodes(&a->blame);
        life_enter(&a->life, &a->out, LIFE_JUDGING);
    }
    if (a->life.state == LIFE_JUDGING && await_evidence(a))
        judge(a);
    if (a->life.state == LIFE_ENDING)
        await_traps(a);
    /* Once Slurm has sent its signals, there is nothing to gain by waiting for the traps. */
    bool traps_are_over = a->life.state == LIFE_CLOSING || job_is_ending(&a->job);
    if (a->verdict.state == VERDICT_RESUME && traps_are_over)
        requeue_want(&a->requeue, &a->out, a->plan);
    if (a->life.state == LIFE_CLOSING)
        close_attempt(a);
    if (a->requeue.state == REQUEUE_WANTED && due(&a->out, a->requeue.not_before))
        send_requeue(a);
}
