#include "coordinator/core/rules/save.h"

#include <inttypes.h>

#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/rules/claims.h"
#include "coordinator/core/ways/handshake.h"
#include "protocol/constants.h"
#include "util/text.h"

void on_begin(struct attempt *a, struct folder *f, struct rank *rank, const struct message *request)
{
    struct save *save = &f->save;
    if (!save_admit(save, &a->out, rank, request->step))
        return;
    if (save_is_open(save) && rank->share.part != PART_OUT) { /* the others are still in the last */
        agents_defer(&a->agents, rank->client, f->index);
        return;
    }
    if (!save_is_open(save)) {
        struct message unasked = { .id = next_id(&a->out), .step = request->step };
        save_open(save, &a->out, &f->group, unasked, a->stop.cause.reason);
    }
    claims_take_unnamed(a, f);
    save_enter(save, rank, request->a);
    /* Its polls go on while its writer has the socket, so they must find no request. */
    if (save_is_in_background(save))
        vote_cancel(&f->vote, &a->out, &f->group);
    save_ask_for_folder(save, &a->out, &f->group, rank, request->step);
}

static bool is_requested(const struct attempt *a, const struct save *save)
{
    return reason_stops(save->reason) ? requests_own_stop(a)
                                      : save->reason && has_request(a, REQUEST_CHECKPOINT);
}

static void announce(struct attempt *a, const struct folder *f)
{
    const struct save *save = &f->save;
    msec_t end = a->deadline.limit.end;
    bool limit_is_ahead = end != NEVER && end > a->out.now && !job_is_ending(&a->job);
    bool periodic = save->reason == REASON_INTERVAL && !is_requested(a, save);
    char when[64] = "";
    if (reason_stops(save->reason) && limit_is_ahead)
        text_format(when, sizeof when, ", %s before the limit", SHOW(end - a->out.now));
    tell(&a->out, "step %" PRId64 " saved by %d rank%s in %s%s%s%s%s", save->step, f->group.size,
         text_plural(f->group.size), SHOW(a->out.now - save->began), when,
         periodic ? " (periodic)" : "",
         f != f->base ? ", in "
         : *f->name   ? ", in stage "
                      : "",
         f->name);
}

static void take_commit(struct attempt *a, struct folder *f, const struct stored *stored)
{
    folder_note_commit(f, a->out.now);
    note_save_time(a, f, f->save.began);
    f->memory.save_bytes = stored->bytes;
    f->memory.saver = f->group.ranks[0].fingerprint;
    if (stored->progress) {
        f->memory.known_step = f->save.step;
        count_progress(a, f);
    }
    remember(a, f);
    announce(a, f);
}

void on_stored(struct attempt *a, struct folder *f, const struct event *event)
{
    bool committed = event->type == EVENT_COMMITTED;
    if (!save_is_open(&f->save) || event->stored.save != f->save.id)
        return;
    if (event->error) {
        save_take_error(&f->save, &a->out, event->error);
        return;
    }
    save_take_path(&f->save, event->stored.path, committed);
    if (committed)
        take_commit(a, f, &event->stored);
}

static void commit(struct attempt *a, const struct folder *f)
{
    const struct save *save = &f->save;
    const char *reason = is_requested(a, save) ? "command"
                         : save->reason        ? reason_name(save->reason)
                                               : "unasked";
    struct commit order = { .save = save->id,
                            .step = save->step,
                            .ranks = f->group.size,
                            .keep = save->flags & SAVE_FLAG_KEEP,
                            .background =
                                save_is_in_background(save) && !reason_stops(save->reason),
                            .for_stop = reason_stops(save->reason),
                            .took = awake_since(&a->out, save->began),
                            .reason = reason };
    emit(&a->out, (struct action){ ACTION_COMMIT, f->index, .commit = order });
}

/* A periodic save that a stop has overtaken serves as the stop's. An unasked one never does, nor
 * one that the ranks have trained on from. */
static bool serves_stop(const struct attempt *a, const struct save *save)
{
    if (save->answer)
        return save->answer == ANSWER_STOP;
    return save_holds_ranks(save) && a->stop.cause.reason && ranks_may_save(a);
}

static void conclude(struct attempt *a, struct folder *f)
{
    bool stop = serves_stop(a, &f->save);
    if (stop && !f->save.answer && !handshake_await_pause(a))
        return;
    if (stop && ranks_are_asked(a))
        stopping_drain(a);
    if (stop)
        note_orderly_stop(a);
    group_set_stopped(&f->group, stop);
    vote_forget_failures(&f->vote);
    save_conclude(&f->save, &a->out, &f->group, stop);
}

void save_rule(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    if (!save_is_open(save) || save->state == SAVE_COMMITTING)
        return;
    if (save->state == SAVE_DURABLE) {
        conclude(a, f);
    } else if (save->failed) {
        if (save_wind_up(save, &a->out, &f->group))
            vote_back_off(&f->vote, a->out.now, SECOND);
    } else if (save_await_writers(save, &a->out, &f->group, a->plan->node)) {
        commit(a, f);
    }
    if (!save_is_open(save))
        hang_excuse(&f->hang);
}
