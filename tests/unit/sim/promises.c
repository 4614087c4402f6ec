/* The promises, checked against what really happened and never against the state machine's own
 * view of it.
 *
 * 1. A committed checkpoint is never lost or damaged, and a torn one is never offered.
 * 2. Only this job's checkpoints are deleted, and only after a newer one is durable.
 * 3. An unfinished run never looks finished.
 * 4. A cancelled job stays so. One interruption gives one continuation. No loop is endless. */
#include <inttypes.h>
#include <string.h>

#include "protocol/constants.h"
#include "sim/world.h"

#define WAIT_MAX (20 * SECOND)

void excuse(const char *why)
{
    world.truth.attempt.excuse = why;
}

void note_progress(void)
{
    world.truth.attempt.progressed = true;
    world.truth.has_saved |= !world.slurm.killing;
    world.truth.attempt.progressed_in_time |= !*world.truth.attempt.ending;
}

static bool is_trained(void)
{
    int stages = world.scenario.stages;
    return world.disk.shelves[stages].trained;
}

static void check_memory(const struct action *action)
{
    int index = world.coordinator.shelves[action->folder];
    struct shelf *shelf = &world.disk.shelves[index];
    const struct memory *memory = action->remember.memory;
    if (world.truth.attempt.misled) {
        shelf->trained |= memory->succeeded; /* later attempts have only that note to go by */
        return;
    }
    REQUIRE(!memory->finished || is_trained(),
            "promise 3: an unfinished script is noted as finished");
    REQUIRE(!memory->succeeded || shelf->trained,
            "promise 3: an unfinished stage is noted as a success");
}

void check_action(const struct action *action)
{
    struct coordinator *c = &world.coordinator;
    REQUIRE(!c->finishing, "the coordinator acts after its last word");
    if (action->type == ACTION_REMEMBER)
        check_memory(action);
    if (action->type == ACTION_RECORD &&
        (!strcmp(action->record.event, "end") || !strcmp(action->record.event, "refused")))
        text_copy(world.truth.attempt.ending, sizeof world.truth.attempt.ending,
                  action->record.detail);
    bool reruns =
        action->type == ACTION_FINISH && action->finish.word && action->finish.word->length > 0;
    if (action->type != ACTION_REQUEUE && !reruns)
        return;
    REQUIRE(world.plan.resume_by == (reruns ? RESUME_BY_RERUN : RESUME_BY_REQUEUE),
            "promise 4: a further attempt is asked for in a way that this job does not have");
    REQUIRE(!*world.plan.site_limits.no_resume, "a job that the site does not let resume does");
    REQUIRE(!c->told_cancelled, "promise 4: a job that is known to be cancelled is requeued");
    REQUIRE(!world.posted.stopped, "promise 4: a job that was stopped is requeued");
    REQUIRE(world.plan.settings.resume, "promise 4: a job without --auto-resume is requeued");
    REQUIRE(backfill_count_attempts() < world.plan.settings.max,
            "promise 4: a requeue exceeds the cap");
}

void check_commit(const struct draft *draft, const struct action *action)
{
    REQUIRE(draft->whole == (1U << world.scenario.tasks) - 1,
            "promise 1: a torn checkpoint is committed: not every rank has written its part");
    REQUIRE(draft->step == action->commit.step,
            "promise 1: a checkpoint mixes steps, or has the wrong one");
}

void check_pruning(const struct shelf *shelf, int index)
{
    const struct checkpoint *old = &shelf->checkpoints[index];
    REQUIRE(!old->promised_keep, "promise 2: a checkpoint that was to be kept is deleted");
    REQUIRE(old->step < disk_newest(shelf), "promise 2: a checkpoint is deleted for an older one");
}

void check_rejection(const struct shelf *shelf)
{
    REQUIRE(shelf->count > 1, "promise 2: the only checkpoint is set aside");
    /* One that saves but never loads may have put another on top, unseen. */
    REQUIRE(shelf->deaths >= 2 || world.scenario.forgets,
            "promise 2: a checkpoint is set aside that has not killed twice");
}

void check_offer(int64_t step)
{
    REQUIRE(step == disk_newest(disk_shelf()),
            "promise 1: the newest checkpoint is not the one offered: step %" PRId64
            " for %" PRId64,
            step, disk_newest(disk_shelf()));
}

void check_refusal(const struct message *refusal)
{
    REQUIRE(world.script.broken || now < world.truth.calm_since + SECOND ||
                (world.script.stage && world.script.stage->hung_up),
            "a sound rank may not attach: %s", message_field(refusal, 0));
}

void check_go(const struct task *task, const struct message *go)
{
    REQUIRE(go->step == task->step, "ranks are told to save different steps");
    EACH_TASK(other)
    REQUIRE(other->step >= task->step, "a rank is told to save before all have arrived");
}

void check_committed(const struct task *task, const struct message *committed)
{
    struct draft *draft = disk_draft(disk_shelf(), task->save);
    REQUIRE(draft->published, "promise 1: a rank is told of a commit that did not happen");
    REQUIRE(!draft->answer || draft->answer == 1 + committed->a,
            "some ranks are told to stop, and others to go on");
    REQUIRE(!task->writing || !committed->a, "a rank that has trained on is told to stop");
    draft->answer = 1 + (int)committed->a;
    if (task->entered == world.scenario.steps)
        disk_shelf()->trained = true;
}

void check_next_line(void)
{
    REQUIRE(disk_shelf()->trained || world.truth.attempt.misled,
            "promise 3: the script's next line runs after an unfinished program");
}

/* The script here has set -e, and one without would go on whatever the step's status. */
void check_step_termed(const struct host *host)
{
    const struct script *script = &world.script;
    bool is_our_order = host->agent.uplink.state == UPLINK_UP && world.truth.cancelled_at;
    if (!is_our_order || !scenario_is_batch() || world.plan.below_script ||
        world.truth.attempt.stray_term)
        return;
    REQUIRE(script->paused || script->trapped || script->state != SHELL_WAITING,
            "promise 3: a cancelled job's step is ended while its script can go on");
}

void check_command_end(int status)
{
    bool completes_job = world.scenario.entry == ENTRY_SRUN && status == 0 && !world.slurm.killing;
    REQUIRE(!completes_job || disk_shelf()->trained || world.truth.attempt.misled,
            "promise 3: a free-standing srun leaves an unfinished job COMPLETED");
}

void check_exit(int status)
{
    bool has_next_line = world.plan.below_script && !world.script.bare_script_termed;
    bool is_only_passed_on =
        LEAD->agent.uplink.state == UPLINK_GONE && LEAD->agent.child.status == status;
    REQUIRE(status != EXITED(EXIT_UNFINISHED) || !has_next_line || is_only_passed_on,
            "promise 3: the script above autoresume run goes on after an unfinished run");
}

void check_script_start(void)
{
    struct truth *truth = &world.truth;
    truth->attempt.script_ran = true;
    REQUIRE(!truth->remembered_finish, "promise 4: a script that has run to its end is run again");
    bool takes_holes = world.plan.fill.terms.choice != TIME_OFF;
    int64_t before = takes_holes ? backfill_count_attempts() : truth->script_runs;
    truth->script_runs++;
    REQUIRE(before <= world.plan.settings.max, "promise 4: the cap is exceeded");
    /* With no --ckpt-dir, a program that ends on our signal is believed to have saved. */
    bool believed = !world.plan.dir_given && world.scenario.program == PROGRAM_SIGNAL;
    REQUIRE(truth->barren_and_calm < STALLS_MAX + takes_holes || truth->lasting_excuse ||
                believed || world.scenario.forgets,
            "promise 4: attempts without progress go on");
}

/* While any rank works, the others may be waiting for it. */
static void check_waits(void)
{
    msec_t since = world.truth.calm_since;
    bool waiting = false;
    if (world.script.broken || LEAD->agent.uplink.state == UPLINK_GONE)
        return;
    EACH_TASK(task)
    {
        if (task->state == TASK_WORKING || task->writer.ticket)
            return;
        waiting |= task->state >= TASK_CALLING;
        since = later(since, task->since);
    }
    REQUIRE(!waiting || now < since + WAIT_MAX, "a rank waits for ever");
}

void check_state(void)
{
    const struct truth *truth = &world.truth;
    enum slurm_state state = world.slurm.state;
    REQUIRE(!truth->cancelled_at || state == SLURM_CANCELLED,
            "promise 4: a cancelled job is revived");
    REQUIRE(state != SLURM_COMPLETED || is_trained() || truth->attempt.misled,
            "promise 3: an unfinished job is COMPLETED");
    REQUIRE(!truth->attempt.resubmitted || !truth->attempt.requeued_by_us ||
                world.script.submitted_alone,
            "promise 4: the job is both requeued and submitted again");
    check_waits();
}

/* With time enough, a stop loses no step. */
static void check_nothing_lost(void)
{
    const struct scenario *s = &world.scenario;
    const struct plan *plan = &world.plan;
    const struct task *first = world.tasks;
    msec_t needed =
        3 * s->step_time + (2 + s->background) * s->write_time + s->busy_time + 8 * SECOND;
    bool roomy = plan->settings.lead >= needed && plan->kill_wait >= needed &&
                 plan->settings.lead + s->start_time + 5 * SECOND <=
                     clock_earlier(world.backfill.granted, s->step_limit);
    if (!roomy || s->program == PROGRAM_WATCH || !s->coupled || s->carries_on || s->forgets ||
        s->handler != HANDLER_SAVES ||
        (s->program == PROGRAM_SIGNAL && !plan->settings.signal.number) ||
        (plan->signals_reach_all && world.truth.attempt.troubled) || disk_shelf()->trained)
        return;
    /* One that was only starting has nothing to lose. */
    REQUIRE(first->step <= disk_newest(disk_shelf()) ||
                first->step <= later(world.script.command_offered, 0) + 1,
            "a stop that had time to save loses steps");
}

static void check_no_delay(void)
{
    /* An srun waits for a program that outlives SIGTERM, with us as without. */
    bool outlives = world.scenario.carries_on && world.plan.settings.signal.number == SIGTERM;
    if (outlives && scenario_has_bare_srun())
        return;
    if (LEAD->generation > 1) /* a further coordinator first waits for the agents to come back */
        return;
    REQUIRE(now < later(world.truth.cancelled_at, world.truth.calm_since) +
                      world.scenario.trap_time + 8 * SECOND,
            "a cancelled job lingers");
}

void check_attempt_end(void)
{
    struct truth *truth = &world.truth;
    const struct scenario *s = &world.scenario;
    bool calm = !truth->attempt.troubled && truth->attempt.script_ran;
    /* Below a script, a slow folder may not have got the count of stalls before we were killed. */
    calm &= !world.plan.below_script || world.coordinator.disk_until <= now;
    bool brisk = s->net_time + s->disk_time + s->slurm_time < SECOND / 4;
    if (brisk && !truth->attempt.harmed && truth->attempt.script_ran) {
        if (truth->cancelled_at)
            check_no_delay();
        else
            check_nothing_lost();
    }
    truth->barren = truth->attempt.progressed_in_time ? 0 : truth->barren + 1;
    truth->barren_and_calm = truth->attempt.progressed || !calm ? 0 : truth->barren_and_calm + 1;
}

static bool may_end_unfinished(void)
{
    const struct settings *settings = &world.plan.settings;
    const struct truth *truth = &world.truth;
    bool slow_folder =
        now < world.disk.stuck_until + 10 * SECOND || world.scenario.disk_time > SECOND;
    /* The last checkpoint may have gone unseen. */
    if (slow_folder && text_starts_with(truth->attempt.ending, "two attempts"))
        return true;
    if (now < later(world.slurm.down_until, world.slurm.slow_until) + 10 * SECOND)
        return true;
    if (!settings->resume || !(settings->on & 1U << REASON_TIMEOUT) ||
        world.slurm.restarts > settings->max)
        return true;
    const struct site_limits *site = &world.plan.site_limits;
    bool is_over_time = site->total_time > 0 && now - DAWN >= site->total_time;
    if (world.plan.resume_by == RESUME_NEVER || *site->no_resume || is_over_time)
        return true;
    /* Progress that we cannot see does not count. */
    if (world.scenario.saves_elsewhere &&
        (text_starts_with(truth->attempt.ending, "two attempts") ||
         text_starts_with(truth->attempt.ending, "a stage failed twice") ||
         text_starts_with(truth->attempt.ending, "nothing to")))
        return true;
    return truth->lasting_excuse || truth->attempt.excuse || truth->attempt.resubmitted ||
           world.scenario.forgets || truth->barren >= STALLS_MAX || !truth->has_saved;
}

void check_job_end(void)
{
    enum slurm_state state = world.slurm.state;
    tally.completed += state == SLURM_COMPLETED;
    tally.cancelled += state == SLURM_CANCELLED;
    if (state == SLURM_COMPLETED || state == SLURM_CANCELLED)
        return;
    tally.unfinished++;
    REQUIRE(world.truth.finished || may_end_unfinished(),
            "promise 4: an interruption gives no continuation (%s)", world.truth.attempt.ending);
}
