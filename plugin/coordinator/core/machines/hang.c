#include "coordinator/core/machines/hang.h"

#include <inttypes.h>

#include "util/text.h"

#define AUTO_LEAST (5 * MINUTE)
#define START_FACTOR 6
#define MOVES_TO_KNOW 3 /* the first poll, and two steps */

/* Before its first poll, a program is loading and compiling. And `auto` must let the first steps
 * end, however slow, or it would never learn how long they take. */
msec_t hang_threshold(const struct hang *hang, msec_t given, const struct memory *memory)
{
    bool learns = given == TIME_AUTO;
    bool started = hang->stepped && (!learns || hang->moves == MOVES_TO_KNOW);
    msec_t length = learns ? larger(HANG_FACTOR * memory->longest_step, AUTO_LEAST) : given;
    return started ? length : START_FACTOR * length;
}

void hang_reset(struct hang *hang, msec_t now)
{
    *hang = (struct hang){ .glanced = now };
}

void hang_note_step(struct hang *hang, bool polled, bool moved)
{
    hang->stepped |= polled;
    hang->moved |= moved;
}

/* A rank that was not looked at may have made its last step long ago. */
void hang_take_report(struct hang *hang, const struct group *group, const struct rank *rank,
                      const struct message *report)
{
    bool is_first = rank == group->ranks;
    bool moved = report->step != rank->step && (is_first || !hang->unread);
    if (is_first && hang->first_owes) {
        moved |= hang->unread && report->step != hang->first_step;
        hang->first_step = report->step;
        hang->first_owes = false;
    }
    if (moved)
        hang->first_moves = is_first || (hang->moved && hang->first_moves);
    hang->first_is_read |= is_first && report->b == SIGN_NONE;
    hang_note_step(hang, report->step >= 0, moved);
}

void hang_forget_steps(struct hang *hang)
{
    hang->stepped = false;
}

void hang_excuse(struct hang *hang)
{
    hang->idle = 0;
}

bool hang_count(struct hang *hang, struct out *out, struct memory *memory, msec_t passed,
                bool excused)
{
    hang->moves += hang->moved && hang->moves < MOVES_TO_KNOW;
    /* A long first step may have been compiling. */
    bool typical = hang->moves == MOVES_TO_KNOW || (hang->moves > 1 && hang->idle < AUTO_LEAST);
    bool is_measured = hang->first_moves || !hang->was_partial;
    bool ended_step = hang->moved && typical && is_measured && !hang->warned;
    bool learned = ended_step && hang->idle > memory->longest_step;
    if (learned)
        memory->longest_step = hang->idle;
    hang->idle = hang->moved || excused ? 0 : hang->idle + passed;
    hang->was_partial &= hang->idle > 0;
    hang->moved = false;
    hang->glanced = out->now;
    out_note_move(out);
    return learned;
}

/* What a rank said last stands until it is asked again, and so would its excuse. */
static bool others_are_plain(const struct group *group)
{
    EACH_RANK (group, rank) {
        if (rank != group->ranks && rank->client && (rank->busy || rank->unanswered))
            return false;
    }
    return true;
}

/* A hang needs all ranks to stand still. To name the one that stopped first takes three glances at
 * all, and those fit in the last three quarters of the threshold. */
static bool first_is_enough(const struct hang *hang, const struct group *group, msec_t given,
                            const struct memory *memory)
{
    bool is_usual =
        hang->idle <= memory->longest_step && 4 * hang->idle < hang_threshold(hang, given, memory);
    return group->ranks[0].client && hang->first_is_read && hang->first_moves && is_usual &&
           group->device_bytes == hang->device_bytes && others_are_plain(group);
}

void hang_glance(struct hang *hang, struct out *out, struct group *group, msec_t given,
                 const struct memory *memory)
{
    hang->first_owes = true;
    if (first_is_enough(hang, group, given, memory)) {
        hang->first_is_read = false;
        hang->unread = 2;
        hang->was_partial = true;
        client_tell(group->ranks[0].client, out, (struct message){ .type = MSG_GLANCE, .a = 1 });
        return;
    }
    hang->unread -= hang->unread > 0;
    hang->device_bytes = group->device_bytes;
    group_glance(group, out);
}

static bool is_frozen(const struct rank *rank)
{
    int state = SIGN_STATE(rank->sign);
    return state == 'T' || state == 't' || state == 'D';
}

/* Ranks that wait for another in a collective all look alike; the one they wait for does not. */
static const struct rank *odd_one_out(const struct group *group)
{
    const struct rank *ranks = group->ranks;
    const struct rank *odd = NULL;
    if (group->present < group->size || group->size < 3)
        return NULL;
    int64_t usual = ranks[ranks[0].sign == ranks[1].sign ? 0 : 2].sign;
    EACH_RANK (group, rank) {
        if (rank->sign != usual && odd)
            return NULL;
        if (rank->sign != usual)
            odd = rank;
    }
    return odd;
}

static const struct rank *find_first(const struct group *group, const char **how)
{
    const struct rank *lowest = NULL;
    const struct rank *frozen = NULL;
    bool level = true;
    EACH_RANK (group, rank) {
        if (!rank->client)
            continue;
        if (rank->unanswered > 1) {
            *how = "its node does not answer";
            return rank;
        }
        frozen = !frozen && is_frozen(rank) ? rank : frozen;
        level &= !lowest || rank->step == lowest->step;
        lowest = !lowest || rank->step < lowest->step ? rank : lowest;
    }
    *how = frozen                ? "it is stopped, or stuck in the kernel"
           : group->present == 1 ? "it is the only one running"
           : !level              ? "it is behind the others"
                                 : "the others wait, and it does something else";
    return frozen ? frozen : group->present == 1 || !level ? lowest : odd_one_out(group);
}

void hang_report(struct hang *hang, struct out *out, struct group *group, unsigned folder,
                 bool acting)
{
    const char *how;
    const struct rank *first = group->left > 0 ? NULL : find_first(group, &how);
    char who[256] = "all ranks stopped at the same step, and look alike";
    if (group->left > 0)
        text_format(who, sizeof who,
                    "rank %d on %s stopped first, at step %" PRId64 ": it has ended",
                    group->first_left, group->first_out, group->ranks[group->first_left].step);
    if (first) {
        text_format(who, sizeof who, "rank %d on %s stopped first, at step %" PRId64 ": %s",
                    first->client->rank, rank_node(first), first->step, how);
        group_suspect(group, first);
    }
    hang->warned = true;
    tell(out, "no step for %s, so the program seems to hang; %s%s", SHOW(hang->idle), who,
         acting ? "" : ". With hang in --auto-resume-on it would be started again");
    record(out, folder, "hang", first ? first->step : -1, who);
}
