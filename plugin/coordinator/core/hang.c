/* Notices when a group of ranks has stopped making steps, and names the rank that stopped first. */
#include <inttypes.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

#define AUTO_LEAST (5 * MINUTE)
#define AUTO_FACTOR 10
#define START_FACTOR 6
#define SAVE_LEAST HOUR
#define MOVES_TO_KNOW 3 /* the first poll, and two steps */
#define GLANCE_MAX (30 * SECOND)

/* Before its first poll, a program is loading and compiling. And `auto` must let the first steps
 * end, however slow, or it would never learn how long they take. */
msec_t hang_threshold(const struct attempt *a, const struct folder *f)
{
    msec_t length = a->plan->settings.hang;
    bool started = f->hang.stepped;
    if (length == TIME_AUTO) {
        started &= f->hang.moves == MOVES_TO_KNOW;
        length = AUTO_FACTOR * f->memory.longest_step;
        length = length > AUTO_LEAST ? length : AUTO_LEAST;
    }
    return started ? length : START_FACTOR * length;
}

const struct folder *hang_find(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->present > 0 && !f->hang.moved && f->hang.idle >= hang_threshold(a, f))
            return f;
    }
    return NULL;
}

static bool is_frozen(const struct rank *rank)
{
    int state = SIGN_STATE(rank->sign);
    return state == 'T' || state == 't' || state == 'D';
}

/* Ranks that wait for another in a collective all look alike; the one they wait for does not. */
static const struct rank *odd_one_out(const struct folder *f)
{
    if (f->present < f->size || f->size < 3)
        return NULL;
    int64_t usual = f->ranks[f->ranks[0].sign == f->ranks[1].sign ? 0 : 2].sign;
    const struct rank *odd = NULL;
    for (int i = 0; i < f->size; i++) {
        if (f->ranks[i].sign != usual && odd)
            return NULL;
        if (f->ranks[i].sign != usual)
            odd = &f->ranks[i];
    }
    return odd;
}

static const struct rank *find_first(const struct folder *f, const char **how)
{
    const struct rank *lowest = NULL;
    const struct rank *frozen = NULL;
    bool level = true;
    for (const struct rank *rank = f->ranks; rank < f->ranks + f->size; rank++) {
        if (!rank->seat)
            continue;
        if (rank->unanswered > 1) {
            *how = "its node does not answer";
            return rank;
        }
        frozen = !frozen && is_frozen(rank) ? rank : frozen;
        level &= !lowest || rank->step == lowest->step;
        lowest = !lowest || rank->step < lowest->step ? rank : lowest;
    }
    *how = frozen            ? "it is stopped, or stuck in the kernel"
           : f->present == 1 ? "it is the only one running"
           : !level          ? "it is behind the others"
                             : "the others wait, and it does something else";
    return frozen ? frozen : f->present == 1 || !level ? lowest : odd_one_out(f);
}

static void report(struct attempt *a, struct folder *f, bool acting)
{
    const char *how;
    const struct rank *first = find_first(f, &how);
    char who[256] = "all ranks stopped at the same step, and look alike";
    if (f->left > 0) {
        first = NULL;
        text_format(who, sizeof who,
                    "rank %d on %s stopped first, at step %" PRId64 ": it has ended", f->first_left,
                    f->first_out, f->ranks[f->first_left].step);
    }
    if (first)
        text_format(who, sizeof who, "rank %d on %s stopped first, at step %" PRId64 ": %s",
                    first->seat->rank, first->seat->peer->node, first->step, how);
    if (first && f->size > 1)
        text_copy(f->first_out, sizeof f->first_out, first->seat->peer->node);
    tell(a, "no step for %s, so the program seems to hang; %s%s", SHOW(f->hang.idle), who,
         acting ? "" : ". With hang in --auto-resume-on it would be started again");
    record(a, f, "hang", first ? first->step : -1, who);
}

static void take_hang(struct attempt *a, struct folder *f)
{
    bool acting = verdict_allows(a, REASON_HANG);
    f->hang.warned = true;
    report(a, f, acting);
    if (!acting)
        return;
    for (const struct rank *rank = f->ranks; rank < f->ranks + f->size; rank++) {
        if (rank->seat && rank->unanswered > 2 &&
            strcmp(rank->seat->peer->node, a->plan->node) != 0)
            blame_add(a->exclude, rank->seat->peer->node);
    }
    struct stage *stage = &f->base->stage;
    if (stage->state == STAGE_RUNNING && !a->cause) {
        stage->hung = a->moved = true;
        stage->sweeps = 0;
        return;
    }
    stop_want(a, REASON_HANG);
    stop_cut(a);
}

/* Ranks can hang in a save as well, in its collectives or in the file system. */
static bool is_saving(const struct attempt *a, const struct folder *f)
{
    msec_t length = timing_since(a, f->save.began);
    return f->save.state != SAVE_NONE &&
           (length < SAVE_LEAST || length < AUTO_FACTOR * f->memory.save_time);
}

static void count_idle(struct attempt *a, struct folder *f, msec_t passed)
{
    struct hang *hang = &f->hang;
    /* A free-standing srun's coordinator is not suspended with its job. */
    bool excused = is_saving(a, f) || a->job.view.state == JOB_IS_SUSPENDED;
    for (int i = 0; i < f->size; i++)
        excused |= f->ranks[i].seat && f->ranks[i].busy && f->ranks[i].unanswered <= 1;
    hang->moves += hang->moved && hang->moves < MOVES_TO_KNOW;
    /* A long first step may have been compiling. */
    bool typical = hang->moves == MOVES_TO_KNOW || (hang->moves > 1 && hang->idle < AUTO_LEAST);
    if (hang->moved && typical && !hang->warned && hang->idle > f->memory.longest_step) {
        f->memory.longest_step = hang->idle;
        folder_remember(a, f);
    }
    hang->idle = hang->moved || excused ? 0 : hang->idle + passed;
    hang->moved = false;
}

/* Training goes on beside a writer that is stuck, so that is no hang; but nothing is saved. */
static void check_background(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    if (!f->hang.moved || save->state == SAVE_NONE || is_saving(a, f) || save->said_stuck)
        return;
    save->said_stuck = true;
    tell(a,
         "WARNING: step %" PRId64 " has been saving in the background for %s, and no other "
         "checkpoint can be made until that ends; see whether its writer is stuck",
         save->step, SHOW(timing_since(a, save->began)));
}

void hang_advance(struct attempt *a, struct folder *f)
{
    struct hang *hang = &f->hang;
    if (f->present == 0 || f->recover_by || a->phase != PHASE_RUNNING || a->verdict != VERDICT_NONE)
        return;
    msec_t given = a->plan->settings.hang;
    msec_t gap = given == TIME_AUTO ? GLANCE_MAX : clock_earlier(GLANCE_MAX, given / 4);
    if (!due(a, hang->glanced + gap))
        return;
    check_background(a, f);
    /* One gap, however long it was: a suspended job makes no steps either. */
    count_idle(a, f, gap);
    hang->glanced = a->now;
    a->moved = true;
    if (!hang->warned && hang->idle >= hang_threshold(a, f))
        take_hang(a, f);
    for (int i = 0; i < f->size; i++)
        f->ranks[i].unanswered += f->ranks[i].unanswered < UINT8_MAX;
    group_send(a, f, (struct message){ .type = MSG_GLANCE });
}
