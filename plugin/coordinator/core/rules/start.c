#include "coordinator/core/rules/start.h"

#include <inttypes.h>
#include <stdlib.h>

#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/resume.h"
#include "coordinator/core/rules/finish.h"
#include "coordinator/core/rules/greeting.h"
#include "coordinator/core/rules/job.h"
#include "coordinator/core/ways/table.h"
#include "protocol/constants.h"
#include "util/text.h"

#define REDIAL_TIME (2 * SECOND) /* the other agents try once a second */

/* A checkpoint may have come after the last look, or just before a coordinator died. */
static void take_unseen_progress(struct attempt *a, struct folder *f)
{
    if (a->plan->taking_over) {
        count_progress(a, f);
    } else {
        verdict_set_stalls(&a->verdict, 0);
        f->memory.load_crashes = 0;
        a->root->memory.needs_whole = false;
        remember(a, a->root);
    }
    if (f != a->root)
        remember(a, f);
}

static void take_opening(struct attempt *a, struct folder *f, const struct opening *opening)
{
    struct memory *memory = &f->memory;
    folder_take_opening(f, opening, a->out.now);
    deadline_outdate(&a->deadline);
    bool has_unseen = memory->started && (opening->step > memory->known_step || opening->is_unseen);
    if ((has_unseen && !opening->is_unseen) || !memory->started)
        memory->known_step = opening->step;
    /* Making a checkpoint again that was passed over is no progress. */
    int64_t best_step = memory->fell_back ? memory->known_step : opening->step;
    watch_reset(&f->watch, &opening->found, opening->ours ? -1 : best_step, a->out.now);
    if (has_unseen)
        take_unseen_progress(a, f);
}

static void take_failure_below(struct attempt *a, struct folder *f, const char *error)
{
    folder_take_opening(f, NULL, a->out.now);
    tell(&a->out, "%s", error);
    if (f->stage.state == STAGE_REOPENING)
        client_refuse(f->stage.command, &a->out, error);
    stage_reset(&f->stage);
    agents_resume(&a->agents, &a->out, f->index, error);
}

static void finish_without_folder(struct attempt *a, const struct event *opened)
{
    tell(&a->out, "%s", opened->error);
    verdict_set_why(&a->verdict, opened->error);
    if (a->plan->taking_over || opened->final) {
        finish_attempt(a, a->plan->taking_over ? FINISH_QUIETLY : EXIT_FAILURE);
        return;
    }
    tell(&a->out, "the script is not run, and the run is unfinished");
    tell_how_to_go_on(a);
    finish_attempt(a, EXIT_UNFINISHED);
}

/* Slurm requeues on its own too, so what ends a run is also checked here. */
static bool refuse_restart(struct attempt *a)
{
    const char *obstacle = resume_obstacle_at_start(a);
    if (a->root->memory.finished) {
        tell(&a->out, "this job's script has already run to its end, so it is not run again");
        verdict_set_why(&a->verdict, "the script had already run to its end");
        finish_attempt(a, EXIT_SUCCESS);
    } else if (obstacle) {
        tell(&a->out, "the job was started again, but %s; the script is not run", obstacle);
        tell_how_to_go_on(a);
        if (a->verdict.stop_file)
            emit(&a->out, (struct action){ .type = ACTION_OBEY_STOP });
        record(&a->out, 0, "refused", -1, obstacle);
        verdict_set_why(&a->verdict, obstacle);
        finish_attempt(a, EXIT_UNFINISHED);
    }
    return a->life.state == LIFE_OVER;
}

static void warn(struct attempt *a)
{
    const struct plan *plan = a->plan;
    msec_t save = a->root->memory.save_time;
    if (a->verdict.stop_file)
        tell(&a->out, "there is a STOP file, so this attempt will be the last; remove it to let "
                      "the job resume");
    if (a->verdict.end_file && plan->attempt == 0)
        tell(&a->out,
             "WARNING: %s is there already, so the script's end will be taken for the run's. If "
             "the file is from an earlier run, remove it",
             plan->settings.until);
    if (plan->grace != NEVER && save > plan->grace + plan->kill_wait)
        tell(&a->out,
             "a save has taken %s, but a preempted job gets only %s here; after a preemption the "
             "run goes back to its last periodic checkpoint, so choose --ckpt-interval to suit",
             SHOW(save), SHOW(plan->grace + plan->kill_wait));
}

static void release_script(struct attempt *a)
{
    const struct plan *plan = a->plan;
    struct folder *root = a->root;
    char what[64];
    text_format(what, sizeof what, "attempt %" PRIu32 " of job %" PRIu32, plan->attempt, plan->job);
    announce_start(a, root, what);
    warn(a);
    root->memory.progressed = root->memory.judged = false;
    root->memory.stop_given = root->memory.stop_done = false;
    note_start(a, root);

    char contact[CONTACT_MAX];
    contact_format(&plan->contact, contact);
    struct fields room;
    struct message start = { .type = MSG_START };
    message_add(&start, &room, "%s", root->dir);
    message_add(&start, &room, "%s", root->offer.path);
    message_add(&start, &room, "%" PRIu32, plan->attempt);
    message_add(&start, &room, "%s", root->run_id);
    message_add(&start, &room, "%s", contact);
    message_add(&start, &room, "%" PRIu32, plan->first_job);
    agent_send(a->agents.lead, &a->out, start);
}

/* Takes up a stop that the coordinator before us had begun. */
static void take_over(struct attempt *a)
{
    enum pause pause = a->life.inherited_pause;
    enum reason reason = a->life.inherited_cause;
    bool is_known = reason_stops(reason) && reason <= REASON_HANG;
    verdict_set_progressed(&a->verdict, a->root->memory.progressed);
    life_settle_by(&a->life, a->out.now + (pause == PAUSE_NONE ? REDIAL_TIME : REJOIN_PATIENCE));
    if (pause != PAUSE_NONE)
        stop_set_cause(&a->stop, (struct cause){ .reason = is_known ? reason : REASON_SIGNAL });
    if (pause != PAUSE_NONE && pause != PAUSE_PAUSED) {
        stop_take_way(&a->stop, ways_inherit(a));
        stopping_drain(a);
    }
    EACH_WELCOMED (&a->agents, agent)
        release_stale_pause(a, agent);
}

static void start(struct attempt *a, const struct opening *opening)
{
    verdict_set_stalls(&a->verdict, opening->stalls);
    take_opening(a, a->root, opening);
    verdict_note_files(&a->verdict, &opening->found);
    bool is_restart = a->plan->attempt > 0 && !a->plan->taking_over;
    if (is_restart && refuse_restart(a))
        return;
    life_enter(&a->life, &a->out, LIFE_RUNNING);
    for (uint32_t id = 0; id < a->agents.room; id++) {
        if (a->agents.by_id[id])
            welcome_agent(a, a->agents.by_id[id]);
    }
    if (a->plan->taking_over)
        take_over(a);
    else
        release_script(a);
    on_view(a, &a->job.view);
}

void on_opened(struct attempt *a, struct folder *f, const struct event *event)
{
    bool starting = a->life.state == LIFE_STARTING;
    if (starting && !a->agents.lead) /* its hello is the first event of all */
        abort();
    if (starting && event->error)
        finish_without_folder(a, event);
    else if (starting)
        start(a, event->opening);
    else if (event->error)
        take_failure_below(a, f, event->error);
    else
        take_opening(a, f, event->opening);
}
