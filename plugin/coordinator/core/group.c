/* The ranks that share a folder: who is here, and who should be. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

#define MISSING_PATIENCE MINUTE
#define STAGE_FIX "give each its own dir=, or its own folder with: autoresume stage NAME -- COMMAND"

bool rank_is_absent(const struct rank *rank)
{
    return !rank->seat;
}

struct ranks_text group_name(const struct folder *f, bool (*chosen)(const struct rank *))
{
    char list[RANKS_TEXT_MAX - 8] = "";
    int count = 0;
    for (int first = 0; first < f->size && !text_ends_with(list, "..."); first++) {
        if (!chosen(&f->ranks[first]))
            continue;
        int last = first;
        while (last + 1 < f->size && chosen(&f->ranks[last + 1]))
            last++;
        if (strlen(list) > sizeof list - 24)
            text_append(list, sizeof list, ", ...");
        else
            text_append(list, sizeof list, "%s%d", count ? ", " : "", first);
        if (last > first && !text_ends_with(list, "..."))
            text_append(list, sizeof list, "-%d", last);
        count += last - first + 1;
        first = last;
    }
    struct ranks_text out;
    text_format(out.text, sizeof out.text, "rank%s %s", text_plural(count), list);
    return out;
}

void group_send(struct attempt *a, const struct folder *f, struct message message)
{
    for (int i = 0; i < f->size; i++) {
        if (f->ranks[i].seat)
            seat_send(a, f->ranks[i].seat, message);
    }
}

bool group_is_gone(const struct folder *f)
{
    return f->size > 0 && f->present == 0;
}

bool groups_have_ranks(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->present > 0)
            return true;
    }
    return false;
}

bool groups_are_saving(const struct attempt *a)
{
    EACH_FOLDER (a, f) {
        if (f->save.state >= SAVE_COMMITTING)
            return true;
    }
    return false;
}

/* The same program may start again, as torchrun's restarts do; what it was is kept to compare. */
static int form(struct attempt *a, struct folder *f, int size)
{
    struct rank *ranks = calloc((size_t)size, sizeof *ranks);
    if (!ranks)
        return -1;
    for (int i = 0; i < size; i++) {
        ranks[i] = (struct rank){ .step = -1, .refused_step = -1 };
        ranks[i].fingerprint = size == f->size ? f->ranks[i].fingerprint : 0;
        ranks[i].dir = size == f->size ? f->ranks[i].dir : 0;
    }
    free(f->ranks);
    f->ranks = ranks;
    f->size = size;
    f->left = 0;
    f->device_bytes = 0;
    f->pace = (struct pace){ .step = -1, .glanced = a->now };
    f->stopped = f->said_missing = f->spans_nodes = false;
    f->formed_at = f->periodic_since = a->now;
    f->hang = (struct hang){ .glanced = a->now };
    *f->first_out = '\0';
    return 0;
}

static void seat_rank(struct attempt *a, struct folder *f, struct seat *seat,
                      const struct message *request)
{
    struct rank *rank = &f->ranks[request->a];
    if (f->present == 0)
        text_copy(f->first_node, sizeof f->first_node, seat->peer->node);
    f->spans_nodes |= strcmp(f->first_node, seat->peer->node) != 0;
    f->left -= rank->left;
    f->present++;
    f->device_bytes -= rank->device_bytes;
    *rank = (struct rank){ .seat = seat,
                           .fingerprint = request->step,
                           .dir = rank->dir,
                           .step = -1,
                           .refused_step = -1,
                           .part = rank->part };
    seat->folder = f;
    seat->rank = (int)request->a;
    seat->peer->ranks++;
    a->deadline.dirty |= seat->peer->step_end != 0;
}

static bool is_another_program(const struct folder *f, const struct message *request)
{
    if (f->size == 0)
        return false;
    if (request->b != f->size)
        return f->present > 0 || (request->a == 0 && f->ranks[0].fingerprint != request->step);
    const struct rank *rank = &f->ranks[request->a];
    return rank->fingerprint && rank->fingerprint != request->step;
}

static bool names_a_rank(const struct message *request)
{
    return request->b <= WORLD_SIZE_MAX && request->a >= 0 && request->a < request->b;
}

static bool admit(struct attempt *a, struct folder *f, struct seat *seat,
                  const struct message *request)
{
    if (!names_a_rank(request))
        seat_complain(a, seat, "there is no rank %" PRId64 " in a world of size %" PRId64,
                      request->a, request->b);
    else if (is_another_program(f, request))
        seat_complain(
            a, seat,
            "a second program wants the checkpoints in %s, which are another's; " STAGE_FIX,
            f->dir);
    else if (f->present > 0 && f->ranks[request->a].seat)
        seat_complain(
            a, seat,
            "two processes say that they are rank %" PRId64 " of %d, on %s and on %s. "
            "Pass rank and world_size to attach; or, if they are two programs, " STAGE_FIX,
            request->a, f->size, f->ranks[request->a].seat->peer->node, seat->peer->node);
    else if (f->present == 0 && form(a, f, (int)request->b) < 0)
        seat_complain(a, seat, "the coordinator is out of memory; give the job more");
    else
        return true;
    return false;
}

void group_attach(struct attempt *a, struct seat *seat, const struct message *request)
{
    struct folder *f = folder_find(a, message_field(request, 0));
    struct fault fault;
    /* After a restart, a rank may come before its stage's command has come back. */
    if (!f && a->plan->taking_over && stage_check_name(message_field(request, 0), &fault) == 0)
        f = folder_open(a, message_field(request, 0));
    if (!f || (!f->open && !f->opening)) {
        seat_complain(a, seat,
                      "stage %.80s is not running; leave AUTORESUME_STAGE to autoresume stage",
                      message_field(request, 0));
        return;
    }
    if (f->open && names_a_rank(request) && !(f = claims_choose(a, f, seat, request)))
        return;
    /* The last group's save must be over before its ranks are replaced. */
    if (!f->open || f->recover_by || (f->present == 0 && f->save.state != SAVE_NONE)) {
        seat_defer(seat, f);
        return;
    }
    if (!admit(a, f, seat, request))
        return;
    seat_rank(a, f, seat, request);

    const char *own_dir = message_field(request, 1);
    claims_take_rank(a, f, &f->ranks[seat->rank], own_dir);
    if (seat->rank == 0 && f == f->base && *own_dir && strcmp(own_dir, f->dir) != 0)
        tell(a,
             "the program names the folder %s, but in this job its checkpoints go to %s; "
             "--ckpt-dir chooses that",
             own_dir, f->dir);
    if (seat->rank == 0 && *f->offered && !*f->latest)
        tell(a,
             "the program has attached, and has no checkpoint of ours to load; to start it from "
             "%s, give that to --ckpt-from",
             f->offered);
    struct fields room;
    struct message reply = {
        .type = MSG_ATTACHED, .a = request->a, .b = request->b, .step = f->latest_step
    };
    message_add(&reply, &room, "%s", f->dir);
    message_add(&reply, &room, "%s", f->latest);
    message_add(&reply, &room, "%s", f->staging);
    message_add(&reply, &room, "%s", f == f->base ? "" : f->name);
    seat_send(a, seat, reply);
}

void group_rejoin(struct attempt *a, struct seat *seat, const struct message *rejoin)
{
    const char *name = message_field(rejoin, 0);
    struct folder *f = folder_find(a, name);
    if (!f)
        f = folder_open(a, name);
    if (f)
        f = claims_reopen(a, f, message_field(rejoin, 6));
    if (!f || !admit(a, f, seat, rejoin)) {
        seat_send(a, seat, (struct message){ .type = MSG_RESEND });
        return;
    }
    if (f->present == 0)
        f->recover_by = a->now + REJOIN_PATIENCE;
    /* The others may have given up a save meanwhile, which this rank has yet to come to. */
    int64_t refused_step = f->ranks[rejoin->a].refused_step;
    seat_rank(a, f, seat, rejoin);
    f->ranks[seat->rank].refused_step = refused_step;
    claims_take_rank(a, f, &f->ranks[seat->rank], "");
    if (f->open && !f->recover_by) /* too late to have a say */
        seat_send(a, seat, (struct message){ .type = MSG_RESEND });
    else
        seat_defer(seat, f);
    struct rank *rank = &f->ranks[seat->rank];
    rank->told = (struct told){ .standing = (enum standing)message_number(rejoin, 1),
                                .save = rejoin->id,
                                .step = message_number(rejoin, 2),
                                .reason = (enum reason)message_number(rejoin, 3),
                                .flags = message_number(rejoin, 4),
                                .begun = message_number(rejoin, 5) - 1 };
}

void group_leave(struct attempt *a, struct seat *seat, int64_t last_step)
{
    struct folder *f = seat->folder;
    struct rank *rank = &f->ranks[seat->rank];
    struct save *save = &f->save;
    if (f->left == 0)
        f->first_left = seat->rank;
    if (last_step >= 0)
        rank->step = last_step;
    if (f->left++ == 0 && f->size > 1 && !*f->first_out)
        text_copy(f->first_out, sizeof f->first_out, seat->peer->node);
    f->present--;
    f->left_at = a->now;
    f->hang.stepped |= last_step >= 0;
    rank->seat = NULL;
    rank->left = true;
    seat->peer->ranks--;
    a->deadline.dirty |= seat->peer->step_end != 0;

    vote_cancel(a, f);
    if (save->state == SAVE_NONE)
        return;
    if (save->state < SAVE_COMMITTING && rank->part != PART_GONE)
        save_fail(a, f, "rank %d on %s ended in the middle of it", seat->rank, seat->peer->node);
    save_set_part(f, rank, PART_GONE);
}

void group_advance(struct attempt *a, struct folder *f)
{
    if (f->recover_by && (f->present == f->size || due(a, f->recover_by))) {
        f->recover_by = 0;
        recover_save(a, f);
        seats_resume(a, f, NULL);
    }
    if (!f->recover_by && f->save.state == SAVE_NONE)
        seats_resume(a, f, NULL);

    bool missing = f->present > 0 && f->present + f->left < f->size;
    if (missing && !f->said_missing && !f->recover_by &&
        due(a, f->formed_at + (a->cause ? 3 * SECOND : MISSING_PATIENCE))) {
        f->said_missing = true;
        tell(a,
             "no checkpoint can be asked for while %s of %d has not attached. Every rank must "
             "attach; if only one is to, it must pass rank=0 and world_size=1",
             group_name(f, rank_is_absent).text, f->size);
    }
}
