/* The agents, their clients, and questions put to all of them. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/core/parts.h"
#include "util/text.h"

void peer_send(struct attempt *a, const struct peer *peer, struct message message)
{
    emit(a, (struct action){ .type = ACTION_SEND, .peer = peer->id, .message = &message });
}

struct peer *peers_after(const struct attempt *a, const struct peer *peer)
{
    for (size_t id = peer ? peer->id + 1 : 0; id < a->peer_room; id++) {
        if (a->peers[id] && a->peers[id]->welcomed)
            return a->peers[id];
    }
    return NULL;
}

void peers_send(struct attempt *a, struct message message)
{
    for (const struct peer *peer = NULL; (peer = peers_after(a, peer));)
        peer_send(a, peer, message);
}

static void ask(struct attempt *a, struct peer *peer)
{
    /* A script that is in charge waits for its sruns, so their agents must be free to end. */
    if (a->way == WAY_SCRIPT && !peer->lead && (round_is(a, MSG_SIGNAL) || round_is(a, MSG_DRAIN)))
        return;
    peer->owes = true;
    a->round.pending++;
    peer_send(a, peer, a->round.question);
}

void round_start(struct attempt *a, struct message question)
{
    a->round = (struct round){ .question = question, .open = true, .since = a->now };
    a->round.question.id = next_id(a);
    text_copy(a->round.text, sizeof a->round.text, message_field(&question, 0));
    message_set_text(&a->round.question, a->round.text);
    for (struct peer *peer = NULL; (peer = peers_after(a, peer));) {
        peer->owes = false; /* an answer to the last round no longer counts */
        ask(a, peer);
    }
    a->moved = true;
}

void round_answer(struct attempt *a, struct peer *peer, const struct message *done)
{
    struct round *round = &a->round;
    const char *detail = message_field(done, 0);
    if (!round->open || !peer->owes || done->id != round->question.id)
        return;
    peer->owes = false;
    round->pending--;
    round->count += done->a > 0 ? clock_earlier(done->a, WORLD_SIZE_MAX) : 0;
    if (done->b)
        round->program = !round->program || round->program == done->b ? done->b : -1;
    if (round->question.type == MSG_PROBE && round->question.b) {
        peer->listens = done->a > 0;
        a->deadline.dirty |= peer->step_end != 0;
    }
    if (*detail && strlen(round->detail) + strlen(detail) + 8 < sizeof round->detail)
        text_append(round->detail, sizeof round->detail, "%s%s", *round->detail ? ", " : "",
                    detail);
    else if (*detail && !text_ends_with(round->detail, "..."))
        text_append(round->detail, sizeof round->detail, ", ...");
}

bool round_is(const struct attempt *a, enum message_type type)
{
    return a->round.open && a->round.question.type == type;
}

bool round_is_over(struct attempt *a, msec_t patience)
{
    if (a->round.pending > 0 && (patience == NEVER || !due(a, a->round.since + patience)))
        return false;
    a->round.open = false;
    a->moved = true;
    return true;
}

/* A step that starts in the middle of a stop must be stopped too. */
static void catch_up(struct attempt *a, struct peer *peer)
{
    if (a->phase >= PHASE_PAUSING && a->phase <= PHASE_LOOKING && a->way != WAY_SCRIPT) {
        struct message pause = { .type = MSG_PAUSE, .a = a->cause };
        pause.b = a->way == WAY_SIGNAL ? a->plan->settings.signal.number : 0;
        peer_send(a, peer, pause);
    }
    /* A new step may be a trap's, and is ended when the traps' time is up. */
    if (a->phase == PHASE_CLOSING || (a->phase == PHASE_ENDING && peer->stopping))
        peer_send(a, peer, (struct message){ .type = MSG_END });
    if (round_is(a, MSG_PAUSE) || round_is(a, MSG_DRAIN))
        ask(a, peer);
}

static void welcome(struct attempt *a, struct peer *peer)
{
    const struct plan *plan = a->plan;
    struct fields room;
    struct message message = { .type = MSG_WELCOME,
                               .a = plan->tracks_by_group ? TRACKER_GROUP : plan->signals_reach_all,
                               .b = plan->settings.signal.number,
                               .step = plan->signal_given };
    message_add(&message, &room, "%s", plan->contact.proof);
    message_add(&message, &room, "%s", plan->launchers);
    peer_send(a, peer, message);
    msec_t end = a->job.view.end;
    peer_send(a, peer, (struct message){ .type = MSG_LIMIT, .a = end == NEVER ? 0 : end });
    peer->welcomed = true;
    catch_up(a, peer);
}

void peers_welcome_all(struct attempt *a)
{
    for (size_t id = 0; id < a->peer_room; id++) {
        if (a->peers[id])
            welcome(a, a->peers[id]);
    }
}

static int make_room(struct attempt *a, uint32_t id)
{
    if (id < a->peer_room)
        return 0;
    size_t room = 2 * (size_t)id + 8;
    struct peer **peers = realloc(a->peers, room * sizeof(struct peer *));
    if (!peers)
        return -1;
    memset(peers + a->peer_room, 0, (room - a->peer_room) * sizeof(struct peer *));
    a->peers = peers;
    a->peer_room = room;
    return 0;
}

void peers_hello(struct attempt *a, uint32_t id, const struct message *hello)
{
    struct peer *peer = make_room(a, id) < 0 ? NULL : calloc(1, sizeof *peer);
    if (!peer)
        return;
    *peer = (struct peer){ .id = id, .lead = hello->a && !a->lead, .joined_at = a->now };
    text_copy(peer->node, sizeof peer->node, message_field(hello, 1));
    a->peers[id] = peer;
    if (hello->step > 0 && hello->step < a->now + DURATION_MAX) {
        peer->step_end = hello->step;
        a->limited_steps++;
        a->deadline.dirty = true;
    }
    if (peer->lead) {
        a->lead = peer;
        a->inherited = (struct inherited){ (enum pause)hello->b, (enum reason)hello->id };
    }
    peer->stopping = hello->b == PAUSE_PAUSED || hello->b == PAUSE_DRAINING;
    if (a->phase != PHASE_STARTING)
        welcome(a, peer);
    peer_release_stale(a, peer);
}

void peer_release_stale(struct attempt *a, const struct peer *peer)
{
    if (peer->stopping && a->phase == PHASE_RUNNING)
        peer_send(a, peer, (struct message){ .type = MSG_RELEASE });
}

void peers_lose(struct attempt *a, struct peer *peer)
{
    peer->welcomed = false;
    for (struct seat *seat = peer->seats, *next; seat; seat = next) {
        next = seat->next;
        seat_leave(a, seat, -1);
    }
    if (peer->owes && a->round.open)
        a->round.pending--;
    if (!peer->farewell)
        blame_add(a->inquiry.suspects, peer->node);
    if (peer->step_end) {
        a->limited_steps--;
        a->deadline.dirty = true;
    }
    if (peer == a->lead)
        a->lead = NULL;
    a->peers[peer->id] = NULL;
    free(peer);
}

struct seat *seat_take(struct peer *peer, uint32_t slot)
{
    struct seat *seat = peer->seats;
    while (seat && seat->slot != slot)
        seat = seat->next;
    if (!seat && (seat = malloc(sizeof *seat))) {
        *seat = (struct seat){ .next = peer->seats, .peer = peer, .slot = slot, .rank = -1 };
        peer->seats = seat;
    }
    return seat;
}

void seat_leave(struct attempt *a, struct seat *seat, int64_t last_step)
{
    if (seat->rank >= 0)
        group_leave(a, seat, last_step);
    else
        stage_left(seat);
    struct seat **place = &seat->peer->seats;
    while (*place != seat)
        place = &(*place)->next;
    *place = seat->next;
    free(seat);
}

void seat_send(struct attempt *a, const struct seat *seat, struct message message)
{
    message.slot = seat->slot;
    peer_send(a, seat->peer, message);
}

void seat_refuse(struct attempt *a, const struct seat *seat, const char *why)
{
    struct message refusal = { .type = MSG_REFUSED };
    message_set_text(&refusal, why);
    seat_send(a, seat, refusal);
}

void seat_complain(struct attempt *a, const struct seat *seat, const char *format, ...)
{
    char why[FAULT_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(why, sizeof why, format, args);
    va_end(args);
    /* A thousand ranks that make one mistake get one line. */
    if (a->now >= a->quiet_until)
        tell(a, "%s", why);
    a->quiet_until = a->now + SECOND;
    seat_refuse(a, seat, why);
}

void seat_defer(struct seat *seat, struct folder *f)
{
    seat->folder = f;
    seat->deferred = true;
    f->has_deferred = true;
}

void seats_resume(struct attempt *a, struct folder *f, const char *refusal)
{
    if (!f->has_deferred)
        return;
    f->has_deferred = false;
    for (const struct peer *peer = NULL; (peer = peers_after(a, peer));) {
        for (struct seat *seat = peer->seats; seat; seat = seat->next) {
            if (!seat->deferred || seat->folder != f)
                continue;
            seat->deferred = false;
            if (refusal)
                seat_refuse(a, seat, refusal);
            seat_send(a, seat, (struct message){ .type = MSG_RESEND });
        }
    }
}
