/* `autoresume stage`: a command with a folder of its own, skipped once it has succeeded, and run
 * again in place if it fails. */
#include <stdlib.h>
#include <string.h>

#include "config/stage.h"
#include "coordinator/core/parts.h"
#include "util/text.h"

#define SWEEP_PATIENCE (2 * SECOND)
#define SWEEP_GAP (SECOND / 5)
#define SWEEPS_GENTLE 5 /* then sruns are killed too */
#define SWEEPS_MAX 15
#define LOOK_PATIENCE (2 * SECOND)

static void set_state(struct attempt *a, struct stage *stage, enum stage_state state)
{
    stage->state = state;
    stage->since = a->now;
    a->moved = a->deadline.dirty = true;
}

static void run(struct attempt *a, struct folder *f)
{
    char what[STAGE_MAX + 8];
    text_format(what, sizeof what, "stage %s", f->name);
    folder_begin(a, f, what);
    /* Its further runs are opened anew too, so that each is offered what it should load now. */
    EACH_FOLDER (a, below) {
        if (below != f && below->base == f && below->present == 0 && below->save.state == SAVE_NONE)
            below->open = false;
    }
    if (!a->folders[0]->memory.staged) {
        a->folders[0]->memory.staged = true;
        folder_remember(a, a->folders[0]);
    }
    f->stage.progressed = f->stage.hung = false;
    f->hang.stepped = f->trained = false;
    set_state(a, &f->stage, STAGE_RUNNING);

    struct fields room;
    struct message reply = { .type = MSG_STAGE_RUN };
    message_add(&reply, &room, "%s", f->dir);
    message_add(&reply, &room, "%s", f->offered);
    message_add(&reply, &room, "%s", f->run_id);
    seat_send(a, f->stage.command, reply);
}

static struct folder *find_for(struct attempt *a, struct seat *seat, const struct message *request)
{
    const char *name = message_field(request, 0);
    struct fault fault;
    struct folder *f = folder_find(a, name);
    if (stage_check_name(name, &fault) < 0)
        seat_refuse(a, seat, fault.text);
    else if (a->way == WAY_SCRIPT)
        seat_refuse(a, seat, "the job is stopping, so it is left to the next attempt");
    else if (request->b > 1)
        seat_refuse(a, seat,
                    "a stage is one command, not one for each task; put srun inside it: "
                    "autoresume stage NAME -- srun ...");
    else if (f && f != f->base)
        seat_refuse(a, seat, "a program's dir= has a run of that name; choose another");
    else if (f &&
             (f->stage.command || (f->stage.fingerprint && f->stage.fingerprint != request->step)))
        seat_refuse(a, seat,
                    "another command of this job is a stage of the same name; give each "
                    "its own");
    else if (!f && !(f = folder_open(a, name)))
        seat_refuse(a, seat, "a job can have at most 255 stages; merge some");
    else
        return f;
    return NULL;
}

/* Within one job the script is the same, so a command that differs only has a date, a host or a
 * port in it. So may that of a job which goes on from an unfinished one, so it keeps its
 * checkpoints. A stage of an earlier release has no command on record. */
static void check_command(struct attempt *a, struct folder *f, int64_t command)
{
    struct memory *memory = &f->memory;
    struct folder *root = a->folders[0];
    bool changed = !memory->started && memory->command && command && memory->command != command;
    bool outdated = memory->succeeded && memory->built_on < a->revision;
    if (changed) {
        memory->revision = ++root->memory.revision;
        folder_remember(a, root);
    }
    memory->renew = (changed || outdated) && memory->completions < root->memory.completions;
    if (changed || outdated)
        tell(a, "stage %s has run before, but %s has changed, so it runs %s", f->name,
             changed ? "its command" : "that of a stage before it",
             memory->renew ? "afresh"
             : *f->offered ? "again. Its job did not finish, so it is offered its checkpoint; to "
                             "start it afresh, give it another name"
                           : "again");
    memory->succeeded &= !changed && !outdated;
    if (memory->revision > a->revision)
        a->revision = memory->revision;
    if (!memory->succeeded && !memory->renew) {
        memory->built_on = root->memory.revision;
        memory->completions = root->memory.completions;
    }
    if (command && !memory->renew)
        memory->command = command;
}

void stage_open(struct attempt *a, struct seat *seat, const struct message *request)
{
    struct folder *f = find_for(a, seat, request);
    if (!f)
        return;
    /* A stage that the script runs a second time starts from what the first time saved. */
    if (!f->open || (f->saved && !f->memory.succeeded)) {
        seat_defer(seat, folder_open(a, f->name));
        return;
    }
    f->stage.fingerprint = request->step;
    check_command(a, f, request->a);
    if (f->memory.renew) {
        folder_remember(a, f);
        seat_defer(seat, folder_open(a, f->name));
        return;
    }
    if (f->memory.succeeded) {
        f->memory.started = true;
        folder_remember(a, f);
        tell(a, "stage %s has already succeeded; skipping it", f->name);
        seat_send(a, seat, (struct message){ .type = MSG_CONTINUE });
        return;
    }
    seat->folder = f;
    f->stage.command = seat;
    run(a, f);
}

void stage_rejoin(struct attempt *a, struct seat *seat, const struct message *rejoin)
{
    const char *name = message_field(rejoin, 0);
    struct folder *f = folder_find(a, name);
    if (!f)
        f = folder_open(a, name);
    if (!f || !*name || f->stage.command) {
        seat_send(a, seat, (struct message){ .type = MSG_RESEND });
        return;
    }
    f->stage.command = seat;
    set_state(a, &f->stage, STAGE_RUNNING);
    seat_defer(seat, f);
}

void stage_ended(struct attempt *a, struct seat *seat, const struct message *request)
{
    struct stage *stage = seat->folder ? &seat->folder->stage : NULL;
    if (!stage || stage->command != seat || stage->state != STAGE_RUNNING) {
        seat_send(a, seat, (struct message){ .type = MSG_CONTINUE });
        return;
    }
    stage->status = (int)request->a;
    set_state(a, stage, STAGE_ENDED);
}

void stage_left(struct seat *seat)
{
    if (seat->folder && seat->folder->stage.command == seat) {
        seat->folder->stage.command = NULL;
        seat->folder->stage.state = STAGE_IDLE;
    }
}

static void let_go(struct attempt *a, struct folder *f)
{
    seat_send(a, f->stage.command, (struct message){ .type = MSG_CONTINUE });
    f->stage.command = NULL;
    set_state(a, &f->stage, STAGE_IDLE);
}

static void requeue_instead(struct attempt *a, struct folder *f, const char *why)
{
    tell(a, "stage %s is not run again in place, since %s", f->name, why);
    stop_want(a, f->stage.hung ? REASON_HANG : REASON_FAILURE);
    a->crash_status = f->stage.hung ? 0 : f->stage.status;
    stop_cut(a);
}

/* Less time than it has taken to save anything is not worth a start. */
static bool has_time(const struct attempt *a, const struct folder *f)
{
    return !a->cause && a->deadline.ask_at - a->now > f->memory.period + f->memory.save_time;
}

static void take_failure(struct attempt *a, struct folder *f)
{
    struct stage *stage = &f->stage;
    enum reason cause = stage->hung ? REASON_HANG : REASON_FAILURE;
    if (!verdict_allows(a, cause) || a->job.passed_term || a->verdict != VERDICT_NONE) {
        let_go(a, f);
        return;
    }
    if (!watch_is_fresh(a, stage->since) && !due(a, stage->since + LOOK_PATIENCE))
        return;
    if (!stage->hung)
        tell(a, "stage %s %s", f->name, status_show(stage->status).text);
    if (!has_time(a, f) || a->stop_file) {
        requeue_instead(a, f, a->stop_file ? "there is a STOP file" : "too little time is left");
        return;
    }
    stage->stalls = stage->progressed ? 0 : stage->stalls + 1;
    EACH_FOLDER (a, own) {
        if (own->base == f && own->open && !own->left_behind && blame_folder(a, own))
            stage->stalls = 0;
    }
    if (*a->exclude) {
        requeue_instead(a, f, "a node is at fault");
    } else if (stage->stalls < STALLS_MAX && a->reruns++ < a->plan->settings.max) {
        stage->sweeps = 0;
        set_state(a, stage, STAGE_SWEEPING);
    } else {
        a->hopeless = stage->stalls < STALLS_MAX
                          ? "--auto-resume-max is used up by a stage's reruns"
                          : "a stage failed twice in a row without progress";
        tell(a, "stage %s is not run again: %s", f->name, a->hopeless);
        let_go(a, f);
    }
}

static void take_end(struct attempt *a, struct folder *f)
{
    /* In a stop, a command that exits 0 has not finished; it learns its fate if the stop is off. */
    if (a->phase != PHASE_RUNNING || a->job.term_at || a->hit) {
        if (a->way == WAY_SCRIPT) /* its shell is in charge, and waits for it */
            let_go(a, f);
        return;
    }
    if (f->stage.status != 0 || f->stage.hung) {
        take_failure(a, f);
        return;
    }
    if (a->verdict != VERDICT_LEAVE && !a->job.passed_term) {
        f->memory.succeeded = true;
        folder_progress(a, f);
        folder_remember(a, f);
        record(a, f, "finished", pace_step(f), "");
        tell(a, "stage %s has succeeded", f->name);
    } else if (a->verdict != VERDICT_LEAVE) {
        tell(a, "stage %s is not noted as a success, since the script has had a SIGTERM", f->name);
    }
    let_go(a, f);
}

/* Kills what is left of the command, on every node, until nothing is. */
static bool sweep(struct attempt *a, struct folder *f)
{
    struct stage *stage = &f->stage;
    if (round_is(a, MSG_SWEEP) && !strcmp(a->round.text, f->name)) {
        if (!round_is_over(a, SWEEP_PATIENCE))
            return false;
        stage->since = a->now;
        blame_silent(a);
        if (*a->exclude || (a->round.count > 0 && stage->sweeps >= SWEEPS_MAX))
            requeue_instead(a, f,
                            *a->exclude ? "a node does not answer" : "its processes do not die");
        return a->phase == PHASE_RUNNING && a->round.count == 0;
    }
    if (!a->round.open && (stage->sweeps == 0 || due(a, stage->since + SWEEP_GAP))) {
        struct message question = { .type = MSG_SWEEP, .a = stage->sweeps++ >= SWEEPS_GENTLE };
        message_set_text(&question, f->name);
        round_start(a, question);
    }
    return false;
}

void stage_advance(struct attempt *a, struct folder *f)
{
    struct stage *stage = &f->stage;
    if (stage->state == STAGE_ENDED)
        take_end(a, f);
    if (a->phase != PHASE_RUNNING)
        return;
    if (stage->state == STAGE_RUNNING && stage->hung)
        sweep(a, f);
    if (stage->state == STAGE_SWEEPING && sweep(a, f)) {
        set_state(a, stage, STAGE_CHECKING);
        blame_reset(a);
    }
    if (stage->state == STAGE_CHECKING && f->save.state == SAVE_NONE && blame_is_settled(a) &&
        gpus_are_checked(a)) {
        if (*a->exclude) {
            requeue_instead(a, f, a->gpus.blamed ? "a GPU is at fault" : "a node does not answer");
            return;
        }
        blame_reset(a);
        *a->inquiry.suspects = '\0';
        a->gpus = (struct gpu_check){ 0 };
        tell(a, "running stage %s again in place", f->name);
        record(a, f, "rerun", pace_step(f), stage->hung ? "hang" : "failure");
        set_state(a, stage, STAGE_REOPENING);
        folder_open(a, f->name);
    }
    if (stage->state == STAGE_REOPENING && f->open)
        run(a, f);
}
