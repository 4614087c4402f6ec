#include "coordinator/core/rules/stage.h"

#include <string.h>

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/queries/resume.h"
#include "util/text.h"

#define SWEEP_PATIENCE (2 * SECOND)
#define SWEEPS_MAX 15
#define LOOK_PATIENCE (2 * SECOND)

/* The lead is that of the stages that run. */
static void enter(struct attempt *a, struct folder *f, enum stage_state state)
{
    stage_enter(&f->stage, &a->out, state);
    deadline_outdate(&a->deadline);
}

static void reply(struct attempt *a, const struct client *client, enum message_type type)
{
    client_tell(client, &a->out, (struct message){ .type = type });
}

static void run(struct attempt *a, struct folder *f)
{
    char what[STAGE_MAX + 8];
    text_format(what, sizeof what, "stage %s", f->name);
    if (stopping_for_loss(a, f, what))
        return;
    announce_start(a, f, what);
    note_start(a, f);
    /* Its further runs are opened anew too, so that each is offered what it should load now. */
    EACH_FOLDER (a, below) {
        bool is_idle = below->group.present == 0 && !save_is_open(&below->save);
        if (below != f && below->base == f && is_idle)
            folder_expire(below);
    }
    if (!a->root->memory.staged) {
        a->root->memory.staged = true;
        remember(a, a->root);
    }
    stage_start(&f->stage);
    hang_forget_steps(&f->hang);
    pace_forget_training(&f->pace);
    enter(a, f, STAGE_RUNNING);

    struct fields room;
    struct message order = { .type = MSG_STAGE_RUN };
    message_add(&order, &room, "%s", f->dir);
    message_add(&order, &room, "%s", f->offer.path);
    message_add(&order, &room, "%s", f->run_id);
    client_tell(f->stage.command, &a->out, order);
}

static bool is_anothers(const struct stage *stage, int64_t fingerprint)
{
    return stage->command || (stage->fingerprint && stage->fingerprint != fingerprint);
}

static struct folder *find_for(struct attempt *a, const struct client *client,
                               const struct message *request)
{
    const char *name = message_field(request, 0);
    const char *why;
    struct fault fault;
    struct folder *f = folder_list_find(&a->folders, name);
    if (stage_check_name(name, &fault) < 0)
        why = fault.text;
    else if (a->stop.way.script_in_charge)
        why = "the job is stopping, so it is left to the next attempt";
    else if (request->b > 1)
        why = "a stage is one command, not one for each task; put srun inside it: "
              "autoresume stage NAME -- srun ...";
    else if (f && f != f->base)
        why = "a program's dir= has a run of that name; choose another";
    else if (f && is_anothers(&f->stage, request->step))
        why = "another command of this job is a stage of the same name; give each its own";
    else if (!f && !(f = folder_list_open(&a->folders, &a->out, name)))
        why = "a job can have at most 255 stages; merge some";
    else
        return f;
    client_refuse(client, &a->out, why);
    return NULL;
}

static void take_command(struct attempt *a, struct folder *f, int64_t command)
{
    enum stage_change change = stages_compare(&a->stages, &f->memory, command);
    if (change == STAGE_COMMAND_CHANGED) {
        f->memory.revision = ++a->root->memory.revision;
        remember(a, a->root);
    }
    stages_revise(&a->stages, &f->memory, &a->root->memory, command, change != STAGE_AS_BEFORE);
    if (change != STAGE_AS_BEFORE)
        tell(&a->out, "stage %s has run before, but %s has changed, so it runs %s", f->name,
             change == STAGE_COMMAND_CHANGED ? "its command" : "that of a stage before it",
             f->memory.renew ? "afresh"
             : *f->offer.path
                 ? "again. Its job did not finish, so it is offered its checkpoint; to "
                   "start it afresh, give it another name"
                 : "again");
}

static void reopen_for(struct attempt *a, const struct folder *f, struct client *client)
{
    folder_list_open(&a->folders, &a->out, f->name);
    agents_defer(&a->agents, client, f->index);
}

void on_stage_open(struct attempt *a, struct client *client, const struct message *request)
{
    struct folder *f = find_for(a, client, request);
    if (!f)
        return;
    /* A stage that the script runs a second time starts from what the first time saved. */
    if (!folder_is_open(f) || (f->visit.saved && !f->memory.succeeded)) {
        reopen_for(a, f, client);
        return;
    }
    stage_identify(&f->stage, request->step);
    take_command(a, f, request->a);
    if (f->memory.renew) {
        remember(a, f);
        reopen_for(a, f, client);
    } else if (f->memory.succeeded) {
        f->memory.started = true;
        remember(a, f);
        tell(&a->out, "stage %s has already succeeded; skipping it", f->name);
        reply(a, client, MSG_CONTINUE);
    } else {
        client_join(client, f->index, -1);
        stage_set_command(&f->stage, client);
        run(a, f);
    }
}

void on_stage_rejoin(struct attempt *a, struct client *client, const struct message *rejoin)
{
    struct folder *f = folder_list_need(&a->folders, &a->out, message_field(rejoin, 0));
    if (!f || f == a->root || f->stage.command) {
        reply(a, client, MSG_RESEND);
        return;
    }
    stage_set_command(&f->stage, client);
    enter(a, f, STAGE_RUNNING);
    agents_defer(&a->agents, client, f->index);
}

void on_stage_ended(struct attempt *a, struct client *client, const struct message *request)
{
    struct folder *f = a->folders.all[client->folder];
    if (f->stage.command != client || f->stage.state != STAGE_RUNNING) {
        reply(a, client, MSG_CONTINUE);
        return;
    }
    stage_end(&f->stage, (int)request->a);
    enter(a, f, STAGE_ENDED);
}

static void let_go(struct attempt *a, struct folder *f)
{
    reply(a, f->stage.command, MSG_CONTINUE);
    stage_set_command(&f->stage, NULL);
    enter(a, f, STAGE_IDLE);
}

static enum reason cause_of(const struct stage *stage)
{
    return stage->hung ? REASON_HANG : REASON_FAILURE;
}

static void requeue_instead(struct attempt *a, const struct folder *f, const char *why)
{
    tell(&a->out, "stage %s is not run again in place, since %s", f->name, why);
    stopping_want(a, cause_of(&f->stage));
    life_take_up_crash(&a->life, f->stage.hung ? 0 : f->stage.status);
    stopping_cut(a);
}

/* Less time than it has taken to save anything is not worth a start. */
static bool has_time(const struct attempt *a, const struct folder *f)
{
    msec_t left = a->deadline.limit.ask_at - a->out.now;
    return !a->stop.cause.reason && left > f->memory.period + f->memory.save_time;
}

static void consider_rerun(struct attempt *a, struct folder *f)
{
    bool falls_back = false;
    EACH_FOLDER (a, own) {
        if (own->base == f && folder_is_open(own) && !own->visit.left_behind)
            falls_back |= note_crash(a, own);
    }
    stage_count_stall(&f->stage, falls_back);
    bool stalled = f->stage.stalls >= STALLS_MAX;
    if (has_faulty_nodes(a)) {
        requeue_instead(a, f, "a node is at fault");
    } else if (!stalled && stages_count_rerun(&a->stages, a->plan->settings.max)) {
        enter(a, f, STAGE_SWEEPING);
    } else {
        verdict_set_hopeless(&a->verdict, stalled
                                              ? "a stage failed twice in a row without progress"
                                              : "--auto-resume-max is used up by a stage's reruns");
        tell(&a->out, "stage %s is not run again: %s", f->name, a->verdict.hopeless);
        let_go(a, f);
    }
}

static void take_failure(struct attempt *a, struct folder *f)
{
    const struct stage *stage = &f->stage;
    if (!resume_is_listed(a, cause_of(stage)) || a->terms.passed || !is_undecided(a)) {
        let_go(a, f);
        return;
    }
    if (!await_looks_until(a, stage->since, stage->since + LOOK_PATIENCE))
        return;
    if (!stage->hung)
        tell(&a->out, "stage %s %s", f->name, exit_show(stage->status).text);
    if (a->verdict.stop_file)
        requeue_instead(a, f, "there is a STOP file");
    else if (!has_time(a, f))
        requeue_instead(a, f, "too little time is left");
    else
        consider_rerun(a, f);
}

static void take_success(struct attempt *a, struct folder *f)
{
    if (a->terms.passed) {
        tell(&a->out, "stage %s is not noted as a success, since the script has had a SIGTERM",
             f->name);
        return;
    }
    f->memory.succeeded = true;
    count_progress(a, f);
    remember(a, f);
    record(&a->out, f->index, "finished", folder_step(f), "");
    tell(&a->out, "stage %s has succeeded", f->name);
}

static void take_end(struct attempt *a, struct folder *f)
{
    /* In a stop, a command that exits 0 has not finished; it learns its fate if the stop is off. */
    if (!is_running(a) || a->terms.unexplained_since || a->terms.hit) {
        if (a->stop.way.script_in_charge) /* which waits for it */
            let_go(a, f);
    } else if (f->stage.status != 0 || f->stage.hung) {
        take_failure(a, f);
    } else {
        if (!is_left_alone(a))
            take_success(a, f);
        let_go(a, f);
    }
}

/* Kills what is left of the command, on every node, until nothing is. */
static bool await_sweep(struct attempt *a, struct folder *f)
{
    struct round *round = &a->round;
    if (!round->open) {
        stage_sweep(&f->stage, &a->out, round, &a->agents, f->name);
        return false;
    }
    bool is_ours = round_asks(round, MSG_SWEEP) && !strcmp(round->text, f->name);
    if (!is_ours || !round_await(round, &a->out, SWEEP_PATIENCE))
        return false;
    stage_note_swept(&f->stage, a->out.now);
    blame_silent(&a->blame, round, &a->agents);
    if (has_faulty_nodes(a))
        requeue_instead(a, f, "a node does not answer");
    else if (round->count > 0 && f->stage.sweeps >= SWEEPS_MAX)
        requeue_instead(a, f, "its processes do not die");
    return is_running(a) && round->count == 0;
}

static void await_checks(struct attempt *a, struct folder *f)
{
    if (save_is_open(&f->save) || !await_nodes(a, true) || !await_gpus(a))
        return;
    if (has_faulty_nodes(a)) {
        requeue_instead(
            a, f, a->blame.gpus == GPUS_BLAMED ? "a GPU is at fault" : "a node does not answer");
        return;
    }
    blame_reset(&a->blame);
    tell(&a->out, "running stage %s again in place", f->name);
    record(&a->out, f->index, "rerun", folder_step(f), reason_name(cause_of(&f->stage)));
    enter(a, f, STAGE_REOPENING);
    folder_list_open(&a->folders, &a->out, f->name);
}

void stage_rule(struct attempt *a, struct folder *f)
{
    const struct stage *stage = &f->stage;
    if (stage->state == STAGE_ENDED)
        take_end(a, f);
    if (!is_running(a))
        return;
    if (stage->state == STAGE_RUNNING && stage->hung)
        await_sweep(a, f);
    if (stage->state == STAGE_SWEEPING && await_sweep(a, f)) {
        enter(a, f, STAGE_CHECKING);
        blame_doubt_nodes(&a->blame);
    }
    if (stage->state == STAGE_CHECKING)
        await_checks(a, f);
    if (stage->state == STAGE_REOPENING && folder_is_open(f))
        run(a, f);
}
