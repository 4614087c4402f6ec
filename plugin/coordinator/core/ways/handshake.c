#include "coordinator/core/ways/handshake.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/stopping.h"

#define BROKEN_PATIENCE (30 * SECOND)

static enum fit fits(const struct attempt *a)
{
    return has_ranks(a) ? FIT_YES : FIT_NO;
}

/* A stop goes one way, so a stage beside the ranks gets no signal. */
static void name_unasked(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->stage.state == STAGE_RUNNING && f->group.size == 0 && !f->visit.left_behind)
            tell(&a->out,
                 "WARNING: stage %s runs beside a program that has attached, so it is not asked "
                 "to save, and goes back to its last checkpoint",
                 f->name);
    }
}

bool handshake_await_pause(struct attempt *a)
{
    if (is_running(a)) {
        name_unasked(a);
        stopping_pause(a, &way_handshake, 0);
    }
    return a->stop.state != STOP_PAUSING;
}

static void ask(struct attempt *a)
{
    stop_enter(&a->stop, &a->out, STOP_ASKING);
}

/* Once a rank has died, its group cannot save, and the rest may wait for it for ever. */
void handshake_mind_groups(struct attempt *a)
{
    EACH_FOLDER (a, f) {
        const struct group *group = &f->group;
        bool broken = group->present > 0 && group->left > 0 && !group->stopped;
        if (!broken || !due(&a->out, a->stop.since + BROKEN_PATIENCE))
            continue;
        tell(&a->out, "%s ended without a checkpoint, so the others cannot make one; stopping them",
             group_name(group, rank_is_absent).text);
        stopping_cut(a);
        return;
    }
}

static void await(struct attempt *a)
{
    if (has_ranks(a))
        handshake_mind_groups(a);
    else
        stopping_drain(a);
}

/* When the last group saved and was told to stop; 0 while any has yet to. */
static msec_t all_stopped_at(const struct attempt *a)
{
    msec_t saved_at = 0;
    EACH_FOLDER (a, f) {
        if (save_is_open(&f->save) || (f->group.present > 0 && !f->group.stopped))
            return 0;
        if (f->group.stopped)
            saved_at = larger(saved_at, f->saved_at);
    }
    return saved_at;
}

/* A request has no deadline to end a program that has saved, and then hangs on its way out. */
static void linger(struct attempt *a)
{
    bool is_asked_for = a->stop.cause.reason == REASON_SIGNAL && !a->stop.cause.guessed;
    msec_t saved_at = all_stopped_at(a);
    if (!is_asked_for || !is_undecided(a) || !saved_at)
        return;
    if (!await_lingering(a, saved_at + UNSEEN_LINGER))
        return;
    tell(&a->out, "the program saved %s ago, and has not ended; stopping it",
         SHOW(a->out.now - saved_at));
    stopping_cut(a);
}

/* It has no `begin`: a cause starts a vote, and the shells are paused once the ranks agree. */
const struct way way_handshake = {
    .by_vote = true, .fits = fits, .ask = ask, .await = await, .linger = linger
};
