/* One save, from the first rank's begin to the commit or its abandonment. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "autoresume.h"
#include "coordinator/core/parts.h"
#include "util/text.h"

#define ABSENT_PATIENCE MINUTE
#define ENTRY_PATIENCE (10 * MINUTE)
#define GLANCE_EVERY (2 * SECOND)

void save_set_part(struct folder *f, struct rank *rank, enum part part)
{
    f->save.parts[rank->part]--;
    f->save.parts[part]++;
    rank->part = part;
}

void save_open(struct attempt *a, struct folder *f, uint32_t id, int64_t step, enum reason reason)
{
    f->save = (struct save){ .state = SAVE_WRITING,
                             .id = id,
                             .step = step,
                             .reason = reason,
                             .hurried = !reason && a->cause,
                             .began = a->now,
                             .patient_since = a->now,
                             .glanced = a->now };
    f->save.parts[PART_OUT] = f->size;
    for (int i = 0; i < f->size; i++) {
        f->ranks[i].part = PART_OUT;
        f->ranks[i].entry_glances = 0;
    }
    a->moved = true;
}

void save_fail(struct attempt *a, struct folder *f, const char *format, ...)
{
    struct save *save = &f->save;
    char cause[FAULT_MAX - 128];
    if (save->failed)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    save->failed = true;
    f->failed_from = save->began;
    text_format(save->why, sizeof save->why, "the checkpoint of step %" PRId64 " was abandoned: %s",
                save->step, cause);
    text_copy(f->last_failure, sizeof f->last_failure, save->why);
    tell(a, "%s%s", save->why, *f->latest ? "; the checkpoints before it stand" : "");
    record(a, f, "abandoned", save->step, cause);
    a->moved = true;
}

static void answer(struct attempt *a, struct folder *f, enum part from, enum part to,
                   struct message reply)
{
    for (int i = 0; i < f->size && f->save.parts[from] > 0; i++) {
        struct rank *rank = &f->ranks[i];
        if (rank->part != from)
            continue;
        save_set_part(f, rank, to);
        seat_send(a, rank->seat, reply);
    }
}

static bool has_left(const struct rank *rank)
{
    return rank->left;
}

static void begin(struct attempt *a, struct folder *f, struct rank *rank,
                  const struct message *request)
{
    struct save *save = &f->save;
    bool refused = rank->refused_step >= 0 && rank->refused_step == request->step;
    rank->refused_step = -1;
    if (refused || request->step < 0) {
        seat_refuse(a, rank->seat,
                    *f->last_failure ? f->last_failure : "the checkpoint was abandoned");
        return;
    }
    if (save->state != SAVE_NONE && rank->part != PART_OUT) { /* the others are still in the last */
        seat_defer(rank->seat, f);
        return;
    }
    if (save->state == SAVE_NONE)
        save_open(a, f, next_id(a), request->step, REASON_NONE);
    save_set_part(f, rank, PART_WAITING);
    save->flags |= request->a & (AUTORESUME_KEEP | (save->hurried ? 0 : AUTORESUME_BACKGROUND));
    /* Its polls go on while its writer has the socket, so they must find no request. */
    if (save->flags & AUTORESUME_BACKGROUND)
        vote_cancel(a, f);
    if (f->left > 0)
        save_fail(a, f, "%s had already ended; every rank must enter the checkpoint",
                  group_name(f, has_left).text);
    if (request->step != save->step)
        save_fail(a, f, "rank %d saves step %" PRId64 "; all ranks must save the same step",
                  rank->seat->rank, request->step);
    if (save->folder_asked || (save->failed && !save->let_in_late))
        return;
    emit(a, (struct action){ .type = ACTION_BEGIN, .folder = f->index, .save = save->id });
    save->folder_asked = true;
}

void save_request(struct attempt *a, struct folder *f, struct rank *rank,
                  const struct message *request)
{
    struct save *save = &f->save;
    const struct seat *seat = rank->seat;
    enum part part = save->state == SAVE_NONE ? PART_GONE : rank->part;
    bool closing = request->type == MSG_COMMIT || request->type == MSG_FLUSHED;
    if (request->type == MSG_BEGIN) {
        begin(a, f, rank, request);
    } else if (request->type == MSG_ABORT && rank->refused_step >= 0) {
        rank->refused_step = -1;
    } else if (request->type == MSG_ABORT &&
               (part == PART_WRITING || (part == PART_OUT && save->reason))) {
        save_fail(a, f, "rank %d on %s: %s", seat->rank, seat->peer->node,
                  message_field(request, 0));
        save_set_part(f, rank, PART_GONE);
    } else if (closing && (part == PART_WRITING || part == PART_FLUSHING)) {
        if (request->type == MSG_FLUSHED && request->a)
            save_fail(a, f, "%s could not write it out: %s", seat->peer->node,
                      strerror((int)request->a));
        save_set_part(f, rank, PART_DONE);
    } else if (request->type != MSG_ABORT && MSG_IS_REQUEST(request->type)) {
        seat_refuse(a, seat, "the checkpoint was abandoned when the coordinator was restarted");
    }
}

static void announce(struct attempt *a, struct folder *f)
{
    const struct save *save = &f->save;
    char when[64] = "";
    if (save->reason > REASON_INTERVAL && a->deadline.end != NEVER && a->deadline.end > a->now &&
        !job_is_ending(a))
        text_format(when, sizeof when, ", %s before the limit", SHOW(a->deadline.end - a->now));
    bool periodic = save->reason == REASON_INTERVAL && !commands_have(a, REQUEST_CHECKPOINT);
    tell(a, "step %" PRId64 " saved by %d rank%s in %s%s%s%s%s", save->step, f->size,
         text_plural(f->size), SHOW(a->now - save->began), when, periodic ? " (periodic)" : "",
         f != f->base ? ", in "
         : *f->name   ? ", in stage "
                      : "",
         f->name);
}

void save_event(struct attempt *a, struct folder *f, const struct event *event)
{
    struct save *save = &f->save;
    if (save->state == SAVE_NONE || event->save != save->id)
        return;
    if (event->error) {
        save->state = SAVE_WRITING;
        save->let_in_late = false;
        save_fail(a, f, "%s", event->error);
        return;
    }
    text_copy(save->path, sizeof save->path, event->outcome.path);
    if (event->type == EVENT_BEGUN)
        return;
    save->state = SAVE_DURABLE;
    text_copy(f->latest, sizeof f->latest, save->path);
    f->latest_step = save->step;
    if (event->outcome.progress)
        f->memory.known_step = save->step;
    f->saved = true;
    f->saved_at = a->now;
    f->saved_from = save->began;
    timing_note_save(a, f, timing_since(a, save->began));
    f->memory.save_bytes = event->outcome.bytes;
    if (event->outcome.progress)
        folder_progress(a, f);
    folder_remember(a, f);
    announce(a, f);
}

static void close_save(struct attempt *a, struct folder *f)
{
    f->save.state = SAVE_NONE;
    f->periodic_since = a->now;
    f->hang.idle = 0;
    a->moved = true;
}

static void hand_out_folder(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    if (!*save->path || save->parts[PART_WAITING] == 0)
        return;
    struct message folder = {
        .type = MSG_FOLDER, .id = save->id, .step = save->step, .a = save->reason, .b = save->flags
    };
    message_set_text(&folder, save->path);
    answer(a, f, PART_WAITING, PART_WRITING, folder);
}

/* The folder goes only when no rank writes in it any more. */
static void wind_up(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    struct message refusal = { .type = MSG_REFUSED };
    message_set_text(&refusal, save->why);
    /* Those that write may be in a collective, waiting for a late rank; it learns at its commit. */
    if (save->let_in_late && save->parts[PART_WRITING] > 0)
        hand_out_folder(a, f);
    else
        answer(a, f, PART_WAITING, PART_GONE, refusal);
    answer(a, f, PART_DONE, PART_GONE, refusal);
    if (save->parts[PART_WRITING] + save->parts[PART_FLUSHING] > 0)
        return;
    for (int i = 0; i < f->size; i++) {
        if (f->ranks[i].part == PART_OUT)
            f->ranks[i].refused_step = save->step;
    }
    emit(a, (struct action){ .type = ACTION_DISCARD, .folder = f->index, .save = save->id });
    vote_back_off(a, f, SECOND);
    close_save(a, f);
}

static bool is_out(const struct rank *rank)
{
    return rank->part == PART_OUT;
}

static void wait_for_entries(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    if (f->present < f->size && due(a, save->began + ABSENT_PATIENCE))
        save_fail(a, f,
                  "%s of %d never attached. Every rank must attach and enter the checkpoint; "
                  "if only one is to, it must pass rank=0 and world_size=1",
                  group_name(f, rank_is_absent).text, f->size);
    if (!due(a, save->glanced + GLANCE_EVERY))
        return;
    save->glanced = a->now;
    a->moved = true;
    bool passed = false;
    for (int i = 0; i < f->size; i++) {
        struct rank *rank = &f->ranks[i];
        if (!is_out(rank) || !rank->seat)
            continue;
        passed |=
            rank->entry_glances > 1 && rank->step > save->step && rank->step > rank->entry_step;
        rank->entry_glances++;
        rank->entry_step = rank->step;
        if (rank->busy)
            save->patient_since = a->now;
        seat_send(a, rank->seat, (struct message){ .type = MSG_GLANCE });
    }
    if (passed || a->now >= save->patient_since + ENTRY_PATIENCE)
        save_fail(a, f,
                  "%s did not enter it. Every rank must enter the checkpoint, even if only "
                  "one writes",
                  group_name(f, is_out).text);
}

static int by_node(const void *left, const void *right)
{
    const struct rank *const *a = left;
    const struct rank *const *b = right;
    return strcmp((*a)->seat->peer->node, (*b)->seat->peer->node);
}

/* One rank on each other node writes that node's cache out. */
static void flush_nodes(struct attempt *a, struct folder *f)
{
    struct rank **remote = calloc((size_t)f->size, sizeof(struct rank *));
    size_t count = 0;
    f->save.state = SAVE_FLUSHING;
    if (!remote) {
        save_fail(a, f, "the coordinator is out of memory; give the job more");
        return;
    }
    for (int i = 0; i < f->size; i++) {
        struct rank *rank = &f->ranks[i];
        if (rank->part == PART_DONE && strcmp(rank->seat->peer->node, a->plan->node) != 0)
            remote[count++] = rank;
    }
    qsort(remote, count, sizeof(struct rank *), by_node);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && by_node(&remote[i - 1], &remote[i]) == 0)
            continue;
        save_set_part(f, remote[i], PART_FLUSHING);
        seat_send(a, remote[i]->seat, (struct message){ .type = MSG_FLUSH });
    }
    free(remote);
}

static const char *reason_to_record(const struct attempt *a, const struct save *save)
{
    bool commanded = save->reason == REASON_INTERVAL ? commands_have(a, REQUEST_CHECKPOINT)
                                                     : save->reason && commands_own_stop(a);
    return commanded ? "command" : save->reason ? reason_name(save->reason) : "unasked";
}

static void write_on(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    hand_out_folder(a, f);
    if (save->parts[PART_OUT] > 0)
        wait_for_entries(a, f);
    if (save->failed || save->parts[PART_DONE] + save->parts[PART_GONE] < f->size)
        return;
    if (save->state == SAVE_WRITING && !save->answer)
        flush_nodes(a, f);
    if (save->failed || save->parts[PART_FLUSHING] > 0)
        return;
    save->state = SAVE_COMMITTING;
    emit(a, (struct action){ .type = ACTION_COMMIT,
                             .folder = f->index,
                             .save = save->id,
                             .step = save->step,
                             .count = f->size,
                             .keep = save->flags & AUTORESUME_KEEP,
                             .background = (save->flags & AUTORESUME_BACKGROUND) &&
                                           save->reason <= REASON_INTERVAL,
                             .for_stop = save->reason > REASON_INTERVAL,
                             .length = timing_since(a, save->began),
                             .text = reason_to_record(a, save) });
}

/* A periodic save that a stop has overtaken serves as the stop's. An unasked one never does, nor
 * one that the ranks have trained on from. */
static void conclude(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    bool standing_still =
        save->reason > (save->flags & AUTORESUME_BACKGROUND ? REASON_INTERVAL : REASON_NONE);
    bool stop =
        standing_still && a->cause && a->verdict != VERDICT_LEAVE &&
        (a->phase == PHASE_RUNNING || (a->way == WAY_HANDSHAKE && a->phase <= PHASE_DRAINING));
    if (save->answer)
        stop = save->answer == ANSWER_STOP;
    if (stop && !save->answer && !stop_is_ready(a))
        return;
    if (stop && a->phase == PHASE_SAVING)
        stop_drain(a);
    if (stop)
        timing_note_orderly_stop(a);
    f->stopped = stop;
    f->vote.failures = 0;
    struct message committed = { .type = MSG_COMMITTED, .step = save->step, .a = stop };
    message_set_text(&committed, save->path);
    answer(a, f, PART_DONE, PART_GONE, committed);
    close_save(a, f);
}

void save_advance(struct attempt *a, struct folder *f)
{
    struct save *save = &f->save;
    if (save->state == SAVE_NONE || save->state == SAVE_COMMITTING)
        return;
    if (save->state == SAVE_DURABLE)
        conclude(a, f);
    else if (save->failed)
        wind_up(a, f);
    else
        write_on(a, f);
}
