/* The job's folder and those below it. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

struct folder *folder_find(const struct attempt *a, const char *name)
{
    EACH_FOLDER (a, f) {
        if (!strcmp(f->name, name))
            return f;
    }
    return NULL;
}

struct folder *folder_open(struct attempt *a, const char *name)
{
    struct folder *f = folder_find(a, name);
    if (!f && a->folder_count < FOLDERS_MAX && (f = calloc(1, sizeof *f))) {
        f->index = a->folder_count++;
        f->base = f;
        text_copy(f->name, sizeof f->name, name);
        a->folders[f->index] = f;
    }
    if (f && !f->opening) {
        f->open = false;
        f->opening = true;
        emit(a, (struct action){ .type = ACTION_OPEN, .folder = f->index, .text = f->name });
    }
    return f;
}

/* A checkpoint may have come after the last look, or just before a coordinator died. */
static void take_unseen_progress(struct attempt *a, struct folder *f)
{
    bool unseen = f->memory.started && f->offered_step > f->memory.known_step;
    if (unseen || !f->memory.started)
        f->memory.known_step = f->offered_step;
    /* Making a checkpoint again that was passed over is no progress. */
    if (f->memory.fell_back && !f->ours)
        f->watch.best_step = f->memory.known_step;
    if (unseen && a->plan->taking_over) {
        folder_progress(a, f);
    } else if (unseen) {
        a->stalls = 0;
        f->memory.load_crashes = 0;
        folder_remember(a, a->folders[0]);
    }
    if (unseen && f->index > 0) {
        folder_remember(a, f);
    }
}

void folder_opened(struct attempt *a, struct folder *f, const struct event *event)
{
    const struct opening *opening = event->opening;
    f->opening = false;
    if (event->error) {
        tell(a, "%s", event->error);
        if (f->stage.state == STAGE_REOPENING)
            seat_refuse(a, f->stage.command, event->error);
        f->stage = (struct stage){ 0 };
        seats_resume(a, f, event->error);
        return;
    }
    f->open = true;
    f->started_at = f->counted_at = a->now;
    a->deadline.dirty = true;
    f->saved = f->begun = f->left_behind = f->is_named = f->knows_alike = false;
    for (int i = 0; i < f->size; i++)
        f->ranks[i].dir = 0;
    f->ours = opening->ours;
    f->offered_start = opening->is_start;
    f->has_older = opening->has_older;
    f->memory = opening->memory;
    f->offered_step = opening->step;
    f->latest_step = opening->latest_step;
    text_copy(f->dir, sizeof f->dir, opening->dir);
    text_copy(f->run_id, sizeof f->run_id, opening->run_id);
    text_copy(f->staging, sizeof f->staging, opening->staging);
    text_copy(f->offered, sizeof f->offered, opening->checkpoint);
    text_copy(f->latest, sizeof f->latest, opening->latest);
    watch_reset(f, &opening->sight);
    f->watch.best_step = opening->ours ? -1 : opening->step;
    take_unseen_progress(a, f);
}

void folder_begin(struct attempt *a, struct folder *f, const char *what)
{
    folder_announce(a, f, what);
    timing_start(a, f);
    f->begun = f->memory.started = true;
    folder_remember(a, f);
    record(a, f, "start", f->offered_step, f->offered);
}

void folder_remember(struct attempt *a, struct folder *f)
{
    if (f->memory.at_risk)
        f->memory.run_time += a->now - f->counted_at;
    f->counted_at = a->now;
    if (f->index == 0) {
        f->memory.job_time += timing_since(a, a->timed_at);
        a->timed_at = a->now;
    }
    emit(a, (struct action){ .type = ACTION_REMEMBER,
                             .folder = f->index,
                             .memory = &f->memory,
                             .count = a->stalls });
}

void folder_progress(struct attempt *a, struct folder *f)
{
    a->progressed = true;
    f->stage.progressed = f->base->stage.progressed = true;
    f->memory.load_crashes = 0;
    f->memory.fell_back = false;
    /* At once, and not at the end: a dead node must not leave the count standing. */
    if (a->stalls > 0 || !a->folders[0]->memory.progressed) {
        a->stalls = 0;
        a->folders[0]->memory.gpu_faults = 0;
        a->folders[0]->memory.progressed = true;
        folder_remember(a, a->folders[0]);
    }
    verdict_reconsider(a);
}

bool folder_is_active(const struct attempt *a, const struct folder *f)
{
    if (f->left_behind)
        return false;
    if (f->base->index > 0)
        return f->base->stage.state != STAGE_IDLE;
    EACH_FOLDER (a, other) {
        if (other->stage.state != STAGE_IDLE)
            return f->present > 0;
    }
    return true;
}

const struct folder *folders_current(const struct attempt *a)
{
    const struct folder *current = a->folders[0];
    EACH_FOLDER (a, f) {
        if (f->present > 0)
            return f;
        /* Between stages, and after the last, it is the one that ran last. */
        bool running = f->stage.state != STAGE_IDLE;
        if (f->open && !f->left_behind && (running || current->stage.state == STAGE_IDLE) &&
            (running || !f->memory.succeeded || f->stage.progressed))
            current = f;
    }
    return current;
}

void folder_announce(struct attempt *a, const struct folder *f, const char *what)
{
    if (*f->offered && f->offered_step >= 0)
        tell(a, "%s resumes from step %" PRId64 ": %s", what, f->offered_step, f->offered);
    else if (*f->offered)
        tell(a, "%s resumes from %s", what, f->offered);
    else if (f->index == 0 && f->memory.staged)
        tell(a, "%s goes on with its stages in %s", what, f->dir);
    else if (f->memory.has_runs)
        tell(a, "%s goes on with the runs below %s", what, f->dir);
    else if (a->plan->attempt > 0 && f->memory.started && a->plan->dir_given)
        tell(a,
             "WARNING: %s STARTS FROM NOTHING, since there is no whole checkpoint in %s. If the "
             "program saves elsewhere, point --ckpt-dir there; if its files have names that we do "
             "not know, add --ckpt-pattern",
             what, f->dir);
    else if (a->plan->attempt > 0 && f->memory.started)
        tell(a,
             "WARNING: %s STARTS FROM NOTHING, unless the program finds a checkpoint of its own: "
             "there is none in %s. Point --ckpt-dir at the folder that it saves in",
             what, f->dir);
    else if (a->plan->attempt > 0 && f->index == 0)
        tell(a,
             "WARNING: %s STARTS FROM NOTHING: %s holds no trace of an earlier attempt. If one "
             "ran, the folder was removed, or each node has its own; put --ckpt-dir on a file "
             "system that all nodes share",
             what, f->dir);
    else
        tell(a, "%s starts with no checkpoint in %s", what, f->dir);
}

bool folders_have_work_saved(const struct attempt *a)
{
    /* One that takes over has not seen the stages that are done, nor one whose script is slow. */
    if (a->folders[0]->memory.staged && (a->plan->taking_over || a->folder_count == 1))
        return true;
    EACH_FOLDER (a, f) {
        if (*f->offered || f->saved || f->memory.succeeded || f->memory.has_runs)
            return true;
    }
    return false;
}
