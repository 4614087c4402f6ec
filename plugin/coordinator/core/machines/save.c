#include "coordinator/core/machines/save.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/core/machines/group.h"
#include "coordinator/core/machines/stop.h"
#include "protocol/constants.h"
#include "util/text.h"

#define ABSENT_PATIENCE MINUTE
#define ENTRY_PATIENCE (10 * MINUTE)
#define GLANCE_EVERY (2 * SECOND)

bool save_is_open(const struct save *save)
{
    return save->state != SAVE_NONE;
}

bool save_is_being_committed(const struct save *save)
{
    return save->state == SAVE_COMMITTING || save->state == SAVE_DURABLE;
}

bool save_is_in_background(const struct save *save)
{
    return save->flags & SAVE_FLAG_BACKGROUND;
}

static bool stand_still(enum reason reason, int64_t flags)
{
    return flags & SAVE_FLAG_BACKGROUND ? reason_stops(reason) : reason != REASON_NONE;
}

bool save_holds_ranks(const struct save *save)
{
    return stand_still(save->reason, save->flags);
}

struct message save_go(const struct save *save)
{
    return (
        struct message){ .type = MSG_GO, .id = save->id, .step = save->step, .a = save->reason };
}

static void set_part(struct save *save, struct rank *rank, enum part part)
{
    save->parts[rank->share.part]--;
    save->parts[part]++;
    rank->share.part = part;
}

__attribute__((format(printf, 3, 4))) static void fail(struct save *save, struct out *out,
                                                       const char *format, ...)
{
    struct save_history *history = &save->history;
    char cause[FAULT_MAX - 128];
    if (save->failed)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    save->failed = true;
    history->failed_from = save->began;
    text_format(history->why, sizeof history->why,
                "the checkpoint of step %" PRId64 " was abandoned: %s", save->step, cause);
    tell(out, "%s%s", history->why,
         history->has_checkpoint ? "; the checkpoints before it stand" : "");
    record(out, history->folder, "abandoned", save->step, cause);
    out_note_move(out);
}

void save_place(struct save *save, unsigned folder, bool has_checkpoint)
{
    save->history.folder = folder;
    save->history.has_checkpoint = has_checkpoint;
}

void save_note_published(struct save *save, uint32_t id)
{
    save->history.published = id;
}

void save_open(struct save *save, struct out *out, const struct group *group, struct message go,
               bool stopping)
{
    *save = (struct save){ .state = SAVE_WRITING,
                           .id = go.id,
                           .step = go.step,
                           .reason = (enum reason)go.a,
                           .hurried = !go.a && stopping,
                           .parts[PART_OUT] = group->size,
                           .began = out->now,
                           .patient_since = out->now,
                           .glanced = out->now,
                           .history = save->history };
    EACH_RANK (group, rank) {
        rank->share.part = PART_OUT;
        rank->share.entry_glances = 0;
    }
    out_note_move(out);
}

static const struct last_order *find_unfinished(const struct group *group)
{
    const struct last_order *found = NULL;
    EACH_RANK (group, rank) {
        const struct last_order *order = &rank->last_order;
        bool unfinished = order->standing == STANDING_TOLD || order->standing == STANDING_INSIDE;
        if (rank->client && unfinished && (!found || order->save > found->save))
            found = order;
    }
    return found;
}

/* No save is open, so the last that any rank began is over. One that has yet to come to it would
 * be alone in it. */
static void refuse_latecomers(const struct group *group)
{
    int64_t last = -1;
    EACH_RANK (group, rank)
        last = rank->client ? larger(last, rank->last_order.begun) : last;
    EACH_RANK (group, rank) {
        if (rank->client && rank->last_order.begun < last)
            rank->share.refused_step = last;
    }
}

/* All ranks must get the same answer, and some may have had theirs. Of those that have not come
 * back we know only that none is told to stop before the shells are paused. */
static enum answer recover_answer(const struct save *save, const struct group *group,
                                  const struct last_order *own, bool was_paused)
{
    EACH_RANK (group, rank) {
        const struct last_order *order = &rank->last_order;
        if (order->save == save->id && order->standing == STANDING_COMMITTED)
            return ANSWER_CONTINUE;
        if (order->save == save->id && order->standing == STANDING_STOPPED)
            return ANSWER_STOP;
    }
    if (save->id != save->history.published || !group_is_partial(group))
        return ANSWER_NONE;
    return was_paused && stand_still(own->reason, own->flags) ? ANSWER_STOP : ANSWER_CONTINUE;
}

static void recover_part(struct save *save, struct out *out, const struct group *group,
                         struct rank *rank)
{
    const struct last_order *order = &rank->last_order;
    if (!rank->client && save->answer) {
        set_part(save, rank, PART_GONE);
    } else if (!rank->client) {
        save->let_in_late = true;
        fail(save, out, "%s did not come back to the restarted coordinator",
             group_name(group, rank_is_absent).text);
    } else if (order->save != save->id) {
        /* Still to hear of this save; first it may have to hear that the one before it failed. */
        if (order->standing == STANDING_TOLD)
            rank->share.refused_step = order->step;
    } else if (order->standing == STANDING_INSIDE) {
        set_part(save, rank, PART_WRITING);
        save->flags |= order->flags;
    } else if (order->standing != STANDING_TOLD) {
        set_part(save, rank, PART_GONE);
        if (order->standing == STANDING_FAILED)
            fail(save, out, "rank %d had given it up", rank->client->rank);
    }
}

bool save_recover(struct save *save, struct out *out, const struct group *group, bool stopping,
                  bool was_paused)
{
    const struct last_order *order = find_unfinished(group);
    bool stopped = false;
    EACH_RANK (group, rank)
        stopped |= !order && rank->last_order.standing == STANDING_STOPPED;
    if (!order && !save_is_open(save))
        refuse_latecomers(group);
    if (!order || save_is_open(save))
        return stopped;
    /* The folder is made when a rank asks for it: this save may have been published already. */
    struct message go = { .id = order->save, .step = order->step, .a = order->reason };
    save_open(save, out, group, go, stopping);
    save->began = out->began; /* or earlier, so it answers no request that we have taken */
    save->answer = recover_answer(save, group, order, was_paused);
    EACH_RANK (group, rank)
        recover_part(save, out, group, rank);
    return false;
}

bool save_admit(struct save *save, struct out *out, struct rank *rank, int64_t step)
{
    const char *why = save->history.why;
    bool refused = step < 0 || step == rank->share.refused_step;
    save_forgive(rank);
    rank->share.was_turned_away = false;
    if (refused)
        client_refuse(rank->client, out, *why ? why : "the checkpoint was abandoned");
    return !refused;
}

void save_forgive(struct rank *rank)
{
    rank->share.refused_step = -1;
}

void save_enter(struct save *save, struct rank *rank, int64_t flags)
{
    set_part(save, rank, PART_WAITING);
    save->flags |= flags & (SAVE_FLAG_KEEP | (save->hurried ? 0 : SAVE_FLAG_BACKGROUND));
}

static bool has_left(const struct rank *rank)
{
    return rank->left;
}

void save_ask_for_folder(struct save *save, struct out *out, const struct group *group,
                         const struct rank *rank, int64_t step)
{
    if (group->left > 0)
        fail(save, out, "%s had already ended; every rank must enter the checkpoint",
             group_name(group, has_left).text);
    if (step != save->step)
        fail(save, out, "rank %d saves step %" PRId64 "; all ranks must save the same step",
             rank->client->rank, step);
    if (save->folder_asked || (save->failed && !save->let_in_late))
        return;
    emit(out, (struct action){ ACTION_BEGIN, save->history.folder, .save = save->id });
    save->folder_asked = true;
}

static void take_abort(struct save *save, struct out *out, struct rank *rank, enum part part,
                       const char *why)
{
    bool was_told = part == PART_OUT && save->reason;
    if (rank->share.refused_step >= 0) {
        save_forgive(rank);
    } else if (part == PART_WRITING || was_told) {
        fail(save, out, "rank %d on %s: %s", rank->client->rank, rank_node(rank), why);
        set_part(save, rank, PART_GONE);
    }
}

void save_take_request(struct save *save, struct out *out, struct rank *rank,
                       const struct message *request)
{
    enum part part = save_is_open(save) ? rank->share.part : PART_GONE;
    bool closing = request->type == MSG_COMMIT || request->type == MSG_FLUSHED;
    bool writing = part == PART_WRITING || part == PART_FLUSHING;
    if (request->type == MSG_ABORT) {
        take_abort(save, out, rank, part, message_field(request, 0));
    } else if (closing && writing) {
        if (request->type == MSG_FLUSHED && request->a)
            fail(save, out, "%s could not write it out: %s", rank_node(rank),
                 strerror((int)request->a));
        set_part(save, rank, PART_DONE);
    } else if (MSG_IS_REQUEST(request->type)) {
        rank->share.was_turned_away = closing;
        client_refuse(rank->client, out,
                      "the checkpoint was abandoned when the coordinator was restarted");
    }
}

void save_lose_rank(struct save *save, struct out *out, struct rank *rank,
                    const struct client *client)
{
    if (!save_is_open(save))
        return;
    if (!save_is_being_committed(save) && rank->share.part != PART_GONE)
        fail(save, out, "rank %d on %s ended in the middle of it", client->rank,
             client->agent->node);
    set_part(save, rank, PART_GONE);
}

void save_take_error(struct save *save, struct out *out, const char *error)
{
    save->state = SAVE_WRITING;
    save->let_in_late = false;
    fail(save, out, "%s", error);
}

void save_take_path(struct save *save, const char *path, bool committed)
{
    if (committed)
        save->state = SAVE_DURABLE;
    text_copy(save->path, sizeof save->path, path);
}

void save_say_stuck(struct save *save, struct out *out)
{
    if (!save->said_stuck)
        tell(out,
             "WARNING: step %" PRId64 " has been saving in the background for %s, and no other "
             "checkpoint can be made until that ends; see whether its writer is stuck",
             save->step, SHOW(awake_since(out, save->began)));
    save->said_stuck = true;
}

static void answer(struct save *save, struct out *out, const struct group *group, enum part from,
                   enum part to, struct message reply)
{
    for (struct rank *rank = group->ranks;
         save->parts[from] > 0 && rank < group->ranks + group->size; rank++) {
        if (rank->share.part != from)
            continue;
        set_part(save, rank, to);
        client_tell(rank->client, out, reply);
    }
}

static void hand_out_folder(struct save *save, struct out *out, const struct group *group)
{
    struct message folder = {
        .type = MSG_FOLDER, .id = save->id, .step = save->step, .a = save->reason, .b = save->flags
    };
    message_set_text(&folder, save->path);
    if (*save->path)
        answer(save, out, group, PART_WAITING, PART_WRITING, folder);
}

static bool is_out(const struct rank *rank)
{
    return rank->share.part == PART_OUT;
}

static void await_entries(struct save *save, struct out *out, const struct group *group)
{
    if (group->present < group->size && due(out, save->began + ABSENT_PATIENCE))
        fail(save, out,
             "%s of %d never attached. Every rank must attach and enter the checkpoint; "
             "if only one is to, it must pass rank=0 and world_size=1",
             group_name(group, rank_is_absent).text, group->size);
    if (!due(out, save->glanced + GLANCE_EVERY))
        return;
    save->glanced = out->now;
    out_note_move(out);
    bool trains_on = false;
    EACH_RANK (group, rank) {
        struct share *share = &rank->share;
        if (!is_out(rank) || !rank->client)
            continue;
        trains_on |=
            share->entry_glances++ > 1 && rank->step > larger(save->step, share->entry_step);
        /* The others were still to begin the save that it was in, and have begun it anew. */
        trains_on |= share->was_turned_away && rank->last_order.step == save->step;
        share->was_turned_away = false;
        share->entry_step = rank->step;
        if (rank->busy)
            save->patient_since = out->now;
        client_tell(rank->client, out, (struct message){ .type = MSG_GLANCE });
    }
    if (trains_on || out->now >= save->patient_since + ENTRY_PATIENCE)
        fail(save, out,
             "%s did not enter it. Every rank must enter the checkpoint, even if only one writes",
             group_name(group, is_out).text);
}

static int by_node(const void *left, const void *right)
{
    return strcmp(rank_node(*(struct rank *const *)left), rank_node(*(struct rank *const *)right));
}

/* One rank on each other node writes that node's cache out. */
static void flush_nodes(struct save *save, struct out *out, const struct group *group,
                        const char *node)
{
    struct rank **remote = calloc((size_t)group->size, sizeof(struct rank *));
    size_t count = 0;
    save->state = SAVE_FLUSHING;
    if (!remote) {
        fail(save, out, "the coordinator is out of memory; give the job more");
        return;
    }
    EACH_RANK (group, rank) {
        if (rank->share.part == PART_DONE && strcmp(rank_node(rank), node) != 0)
            remote[count++] = rank;
    }
    qsort(remote, count, sizeof(struct rank *), by_node);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && by_node(&remote[i - 1], &remote[i]) == 0)
            continue;
        set_part(save, remote[i], PART_FLUSHING);
        client_tell(remote[i]->client, out, (struct message){ .type = MSG_FLUSH });
    }
    free(remote);
}

bool save_await_writers(struct save *save, struct out *out, const struct group *group,
                        const char *node)
{
    hand_out_folder(save, out, group);
    if (save->parts[PART_OUT] > 0)
        await_entries(save, out, group);
    if (save->failed || save->parts[PART_DONE] + save->parts[PART_GONE] < group->size)
        return false;
    if (save->state == SAVE_WRITING && !save->answer)
        flush_nodes(save, out, group, node);
    if (save->failed || save->parts[PART_FLUSHING] > 0)
        return false;
    save->state = SAVE_COMMITTING;
    return true;
}

static void close_save(struct save *save, struct out *out)
{
    save->state = SAVE_NONE;
    save->history.closed_at = out->now;
    out_note_move(out);
}

/* The folder goes only when no rank writes in it any more. */
bool save_wind_up(struct save *save, struct out *out, const struct group *group)
{
    struct message refusal = { .type = MSG_REFUSED };
    message_set_text(&refusal, save->history.why);
    /* Those that write may be in a collective, waiting for a late rank; it learns at its commit. */
    if (save->let_in_late && save->parts[PART_WRITING] > 0)
        hand_out_folder(save, out, group);
    else
        answer(save, out, group, PART_WAITING, PART_GONE, refusal);
    answer(save, out, group, PART_DONE, PART_GONE, refusal);
    if (save->parts[PART_WRITING] + save->parts[PART_FLUSHING] > 0)
        return false;
    EACH_RANK (group, rank) {
        if (is_out(rank))
            rank->share.refused_step = save->step;
    }
    emit(out, (struct action){ ACTION_DISCARD, save->history.folder, .save = save->id });
    close_save(save, out);
    return true;
}

void save_conclude(struct save *save, struct out *out, const struct group *group, bool stop)
{
    struct message committed = { .type = MSG_COMMITTED, .step = save->step, .a = stop };
    message_set_text(&committed, save->path);
    answer(save, out, group, PART_DONE, PART_GONE, committed);
    close_save(save, out);
}
