#include "coordinator/core/moves/notes.h"

#include <inttypes.h>
#include <string.h>

#include "coordinator/core/machines/estimates.h"
#include "util/text.h"

#define LOADING_TIME (10 * MINUTE)

void remember(struct attempt *a, struct folder *f)
{
    folder_list_remember(&a->folders, &a->out, f, a->verdict.stalls);
}

void announce_start(struct attempt *a, const struct folder *f, const char *what)
{
    struct out *out = &a->out;
    bool resumed = a->plan->attempt > 0;
    bool has_run = resumed && f->memory.started;
    if (*f->offer.path && f->offer.step >= 0)
        tell(out, "%s is offered step %" PRId64 ": %s", what, f->offer.step, f->offer.path);
    else if (*f->offer.path)
        tell(out, "%s is offered %s", what, f->offer.path);
    else if (f == a->root && f->memory.staged)
        tell(out, "%s goes on with its stages in %s", what, f->dir);
    else if (f->memory.has_runs)
        tell(out, "%s goes on with the runs below %s", what, f->dir);
    else if (has_run && a->plan->dir_given)
        tell(out,
             "WARNING: %s STARTS FROM NOTHING, since there is no whole checkpoint in %s. If the "
             "program saves elsewhere, point --ckpt-dir there; if its files have names that we do "
             "not know, add --ckpt-pattern",
             what, f->dir);
    else if (has_run)
        tell(out,
             "WARNING: %s STARTS FROM NOTHING, unless the program finds a checkpoint of its own: "
             "there is none in %s. Point --ckpt-dir at the folder that it saves in",
             what, f->dir);
    else if (resumed && f == a->root)
        tell(out,
             "WARNING: %s STARTS FROM NOTHING: %s holds no trace of an earlier attempt. If one "
             "ran, the folder was removed, or each node has its own; put --ckpt-dir on a file "
             "system that all nodes share",
             what, f->dir);
    else
        tell(out, "%s starts with no checkpoint in %s", what, f->dir);
}

void note_start(struct attempt *a, struct folder *f)
{
    folder_begin(f, a->out.now);
    remember(a, f);
    record(&a->out, f->index, "start", f->offer.step, f->offer.path);
}

/* A stop that is wanted keeps the deadline that it has. */
void note_save_time(struct attempt *a, struct folder *f, msec_t since)
{
    estimate_save(&f->memory, awake_since(&a->out, since));
    if (!a->stop.cause.reason)
        deadline_outdate(&a->deadline);
}

void note_missed_saves(struct attempt *a)
{
    msec_t since = a->stop.cause.since;
    EACH_FOLDER (a, f) {
        bool has_saved = f->group.stopped || f->watch.seen_at >= since;
        bool started_slowly = f->group.present > 0 && !f->hang.stepped;
        bool is_in_use = folder_is_open(f) && is_active(a, f);
        if (!is_in_use || has_saved || started_slowly || folder_is_past_total(f))
            continue;
        estimate_missed_save(&f->memory, awake_since(&a->out, since));
        remember(a, f);
    }
}

void note_orderly_stop(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (!folder_is_open(f) || !f->memory.at_risk)
            continue;
        folder_end_risk(f, a->out.now);
        remember(a, f);
    }
}

void note_run_end(struct attempt *a, struct folder *f)
{
    if (!f->memory.unfinished || !group_is_gone(&f->group) || f->group.stopped)
        return;
    f->memory.unfinished = false;
    remember(a, f);
}

void note_next_program(struct attempt *a, struct folder *f)
{
    if (!a->stop.cause.reason)
        note_run_end(a, f);
}

/* A bug strikes at the same step each time. A node that fails first twice, with progress in
 * between, is more likely bad itself. */
static void note_first_out(struct attempt *a, struct folder *f)
{
    const char *node = f->group.first_out;
    bool progressed = f == a->root ? a->verdict.progressed : f->stage.progressed;
    bool is_first_again = f->group.spans_nodes && !strcmp(node, f->memory.first_out);
    if (progressed && is_first_again)
        blame_nodes(&a->blame, node);
    text_copy(f->memory.first_out, sizeof f->memory.first_out, node);
}

static bool died_loading(const struct attempt *a, const struct folder *f)
{
    /* One that takes over knows neither when the program started, nor what was counted. */
    if (!*f->offer.path || f->visit.saved || a->plan->taking_over)
        return false;
    /* Other programs show us no steps, so for them it is an early death with nothing saved. */
    return f->offer.ours ? f->group.size > 0 && !f->hang.stepped
                         : a->out.now - f->visit.started_at < LOADING_TIME;
}

bool note_crash(struct attempt *a, struct folder *f)
{
    struct memory *memory = &f->memory;
    note_first_out(a, f);
    memory->load_crashes = died_loading(a, f) ? memory->load_crashes + 1 : 0;
    memory->reject = memory->load_crashes >= 2 && f->offer.has_older && !memory->fell_back;
    remember(a, f);
    return memory->reject;
}

/* A coordinator that takes over finds no request that has been answered. */
void note_stop_request(struct attempt *a, bool given)
{
    if (a->root->memory.stop_given == given)
        return;
    a->root->memory.stop_given = given;
    remember(a, a->root);
}
