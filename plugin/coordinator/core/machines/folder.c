#include "coordinator/core/machines/folder.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

bool folder_is_open(const struct folder *f)
{
    return f->state == FOLDER_OPEN;
}

bool folder_has_lost_all(const struct folder *f)
{
    return f->memory.has_had && !*f->offer.path;
}

int64_t folder_saved_step(const struct folder *f)
{
    if (f->watch.seen_at > f->saved_at)
        return f->watch.best_step;
    return f->saved_at ? f->latest_step : f->offer.step;
}

int64_t folder_step(const struct folder *f)
{
    int64_t polled = f->group.size > 0 ? f->group.ranks[0].step : -1;
    return larger(polled, f->visit.saved ? folder_saved_step(f) : -1);
}

bool folder_is_past_total(const struct folder *f)
{
    return f->memory.total > 0 && folder_step(f) == f->memory.total;
}

msec_t folder_periodic_since(const struct folder *f)
{
    return larger(f->group.formed_at, f->save.history.closed_at);
}

struct folder *folder_list_find(const struct folder_list *folders, const char *name)
{
    EACH_OF (folders, f) {
        if (!strcmp(f->name, name))
            return f;
    }
    return NULL;
}

struct folder *folder_list_open(struct folder_list *folders, struct out *out, const char *name)
{
    struct folder *f = folder_list_find(folders, name);
    if (!f && folders->count < FOLDERS_MAX && (f = calloc(1, sizeof *f))) {
        f->index = folders->count++;
        f->base = f;
        text_copy(f->name, sizeof f->name, name);
        save_place(&f->save, f->index, false);
        folders->all[f->index] = f;
    }
    if (f && f->state != FOLDER_OPENING) {
        f->state = FOLDER_OPENING;
        emit(out, (struct action){ ACTION_OPEN, f->index, .name = f->name });
    }
    return f;
}

struct folder *folder_list_need(struct folder_list *folders, struct out *out, const char *name)
{
    struct folder *f = folder_list_find(folders, name);
    return f ? f : folder_list_open(folders, out, name);
}

void folder_list_remember(struct folder_list *folders, struct out *out, struct folder *f,
                          int stalls)
{
    if (f->memory.at_risk)
        f->memory.run_time += out->now - f->counted_at;
    f->counted_at = out->now;
    if (f->index == 0) {
        f->memory.job_time += awake_since(out, folders->timed_at);
        folders->timed_at = out->now;
    }
    emit(out, (struct action){ ACTION_REMEMBER, f->index, .remember = { &f->memory, stalls } });
}

static void set_latest(struct folder *f, const char *path, int64_t step)
{
    text_copy(f->latest, sizeof f->latest, path);
    f->latest_step = step;
    save_place(&f->save, f->index, *path);
}

void folder_take_opening(struct folder *f, const struct opening *opening, msec_t now)
{
    f->state = opening ? FOLDER_OPEN : FOLDER_CLOSED;
    if (!opening)
        return;
    f->visit = (struct visit){ .started_at = now };
    f->counted_at = now;
    f->memory = opening->memory;
    f->offer = (struct offer){ .step = opening->step,
                               .ours = opening->ours,
                               .is_start = opening->is_start,
                               .has_older = opening->has_older };
    text_copy(f->offer.path, sizeof f->offer.path, opening->checkpoint);
    text_copy(f->dir, sizeof f->dir, opening->dir);
    text_copy(f->run_id, sizeof f->run_id, opening->run_id);
    text_copy(f->staging, sizeof f->staging, opening->staging);
    set_latest(f, opening->latest, opening->latest_step);
    save_note_published(&f->save, opening->last_save);
    /* A stage that is run again may, like a new attempt, come with another dir= or command line.
     * But where a second program was seen, that would let it in. */
    EACH_RANK (&f->group, rank) {
        rank_set_dir(rank, 0);
        if (!rank->client && !*f->memory.refused)
            rank_forget_program(rank);
    }
}

void folder_expire(struct folder *f)
{
    if (folder_is_open(f))
        f->state = FOLDER_CLOSED;
}

void folder_set_base(struct folder *f, struct folder *base)
{
    f->base = base;
}

/* One that was still at risk when it last ended has lost work. */
void folder_begin(struct folder *f, msec_t now)
{
    f->memory.losses += f->memory.at_risk;
    f->memory.at_risk = f->memory.started = f->visit.begun = true;
    f->memory.has_had |= *f->offer.path && !f->offer.is_start;
    f->counted_at = now;
}

void folder_end_risk(struct folder *f, msec_t now)
{
    f->memory.run_time += now - f->counted_at;
    f->memory.at_risk = false;
}

void folder_note_commit(struct folder *f, msec_t now)
{
    set_latest(f, f->save.path, f->save.step);
    f->visit.saved = f->memory.has_had = true;
    f->saved_at = now;
    f->saved_from = f->save.began;
}

void folder_note_step(struct folder *f, int64_t step, msec_t now)
{
    if (f->visit.trained_at || step <= larger(f->offer.step, 0))
        return;
    f->visit.trained_at = now;
    f->visit.trained_step = step;
}

void folder_note_checkpoint(struct folder *f, bool asked, msec_t now)
{
    if (!asked && !f->visit.unasked_at)
        f->visit.unasked_at = now;
    f->visit.saved = f->memory.has_had = true;
}

/* To it, or to another with the same base. */
void folder_note_attach(struct folder *f)
{
    f->visit.left_behind = f->group.present == 0;
}

void folder_note_named(struct folder *f)
{
    f->visit.is_named = true;
}

void folder_note_unnamed(struct folder *f)
{
    f->visit.has_unnamed = true;
}

void folder_note_alike(struct folder *f)
{
    f->visit.knows_alike = true;
}
