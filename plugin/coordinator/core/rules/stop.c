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

static void begin(struct attempt *a)
{
    msec_t count_at = a->deadline.limit.count_at;
    if (is_left_alone(a) || has_ranks(a) || !due(&a->out, a->life.settled_at))
        return;
    if (a->stop.cause.reason)
        ways_begin(a);
    else if (a->plan->settings.signal.number && due(&a->out, count_at))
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
    EACH_FOLDER (a, f) {
        if (a->stop.signal.before_requeue && folder_is_open(f) && is_active(a, f)) {
            note_save_time(a, f, a->stop.signal.at);
            remember(a, f);
        }
    }
    stop_enter(&a->stop, &a->out, STOP_LOOKING);
}

static void conclude(struct attempt *a)
{
    struct stop_result result = { 0 };
    if (a->stop.way.judge && is_undecided(a))
        result = a->stop.way.judge(a);
    if (result.finished && !a->stop.signal.several) {
        tell(&a->out,
             "the program has finished: it left a new *.finished file. The script goes on");
        stopping_call_off(a, a->stop.cause.reason != REASON_SIGNAL);
        return;
    }
    if (result.finished)
        tell(&a->out,
             "there is a new *.finished file, but several programs were stopped, and it does "
             "not show that all have finished");
    if (result.trusted)
        tell(&a->out, "the program ended on the signal, and with no --ckpt-dir we cannot see its "
                      "checkpoint; taking it to have saved somewhere of its own");
    decide(a, result.trusted);
    stopping_end(a);
}

static void await_last_look(struct attempt *a)
{
    msec_t since = a->stop.since;
    msec_t until = since + clock_earlier(LOOK_PATIENCE, (hard_end(a) - since) / 4);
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
