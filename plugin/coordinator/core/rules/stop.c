#include "coordinator/core/rules/stop.h"

#include "coordinator/core/moves/await.h"
#include "coordinator/core/moves/decide.h"
#include "coordinator/core/moves/notes.h"
#include "coordinator/core/moves/stopping.h"
#include "coordinator/core/ways/handshake.h"
#include "coordinator/core/ways/table.h"

#define PAUSE_PATIENCE (5 * SECOND)
#define CUT_PATIENCE SECOND
#define LOOK_PATIENCE (10 * SECOND)
#define LATE_LOOK_PATIENCE (2 * SECOND)

static void begin(struct attempt *a)
{
    msec_t count_at = a->deadline.limit.count_at;
    if (is_left_alone(a) || has_ranks(a) || !due(&a->out, a->life.settled_at))
        return;
    if (a->stop.cause.reason)
        ways_begin(a);
    else if (signal_is_used(a) && due(&a->out, count_at))
        count_handlers_again(a, count_at + MINUTE);
}

/* Without the lead agent's pause, the script would run on. Another may be on a dead node. */
static void await_pause(struct attempt *a)
{
    bool lead_is_silent = round_is_owed_by(&a->round, a->agents.lead);
    if (!round_await(&a->round, &a->out, lead_is_silent ? NEVER : PAUSE_PATIENCE))
        return;
    settle_explained_terms(a, false);
    a->stop.way.ask(a);
}

static void await_drain(struct attempt *a)
{
    handshake_mind_groups(a);
    if (a->stop.state == STOP_DRAINING && a->stop.way.linger)
        a->stop.way.linger(a);
    if (a->stop.state != STOP_DRAINING || !due(&a->out, a->life.settled_at) || is_committing(a))
        return;
    if (!round_asks(&a->round, MSG_DRAIN) || !round_await(&a->round, &a->out, NEVER))
        return;
    stop_note_ends(&a->stop, &a->round);
    EACH_FOLDER (a, f) {
        if (a->stop.signal.before_requeue && folder_is_open(f) && is_active(a, f)) {
            note_save_time(a, f, a->stop.signal.at);
            remember(a, f);
        }
    }
    stop_enter(&a->stop, &a->out, STOP_LOOKING);
}

/* What the signal has done is evidence for the next attempts. */
static void learn_from_signal(struct attempt *a, bool harmed)
{
    EACH_FOLDER (a, f) /* no handler can save there */
        harmed &= !f->watch.lacks_room;
    EACH_FOLDER (a, f) {
        struct memory *memory = &f->memory;
        if (!a->stop.drained || !a->stop.signal.at || !folder_is_open(f) || !is_active(a, f))
            continue;
        bool would_have_anyway = harmed && f->watch.on_beat;
        memory->signal_saves |= f->watch.seen_at > a->stop.signal.at && !would_have_anyway;
        memory->signal_harms = harmed && !memory->signal_saves && f->group.size == 0;
        remember(a, f);
    }
    if (!harmed || !signal_does_harm(a))
        return;
    tell(&a->out,
         "the program %s after SIG%s, and saved nothing, so this job will not send it that again. "
         "Mend its handler, or name the signal on which it saves with --ckpt-signal",
         exit_show(a->stop.signal.status).text, handlers_name_signals(&a->handlers, a->plan).text);
    record(&a->out, 0, "harmed", -1, exit_show(a->stop.signal.status).text);
    if (!has_work_saved(a))
        verdict_set_hopeless(&a->verdict, "the program has no checkpoint, and fails on the signal");
}

static void conclude(struct attempt *a)
{
    struct stop_result result = { 0 };
    if (a->stop.way.judge && is_undecided(a))
        result = a->stop.way.judge(a);
    const char *marker = *a->plan->settings.until ? a->plan->settings.until : "*.finished";
    if (result.finished && !a->stop.signal.several) {
        tell(&a->out, "the program has finished: it left a new %s file. The script goes on",
             marker);
        terms_forget_hits(&a->terms, &a->out, &a->agents);
        stopping_call_off(a, a->stop.cause.reason != REASON_SIGNAL);
        return;
    }
    if (result.finished)
        tell(&a->out,
             "there is a new %s file, but several programs were stopped, and it does not show "
             "that all have finished",
             marker);
    if (result.trusted)
        tell(&a->out, "the program ended on the signal, and with no --ckpt-dir we cannot see its "
                      "checkpoint; taking it to have saved somewhere of its own");
    learn_from_signal(a, result.harmed);
    decide(a, result.trusted);
    stopping_end(a);
}

static void await_last_look(struct attempt *a)
{
    msec_t since = a->stop.since;
    /* An end that we have outlived has been moved, as by a suspension. */
    msec_t share = hard_end(a) > since ? (hard_end(a) - since) / 4 : LATE_LOOK_PATIENCE;
    msec_t until = since + clock_earlier(LOOK_PATIENCE, share);
    bool crashed = reason_is_crash(a->stop.cause.reason) && is_undecided(a) && !a->verdict.hopeless;
    if (await_looks_until(a, since, until) && (!crashed || await_gpus(a)))
        conclude(a);
}

void stop_rule(struct attempt *a)
{
    if (is_running(a))
        begin(a);
    switch (a->stop.state) {
    case STOP_PAUSING:
        await_pause(a);
        break;
    case STOP_ASKING:
        a->stop.way.await(a);
        break;
    case STOP_DRAINING:
        await_drain(a);
        break;
    case STOP_CUTTING:
        if (round_await(&a->round, &a->out, CUT_PATIENCE))
            stop_enter(&a->stop, &a->out, STOP_LOOKING);
        break;
    case STOP_LOOKING:
        await_last_look(a);
        break;
    case STOP_IDLE:
    case STOP_DONE:
        break;
    }
}
