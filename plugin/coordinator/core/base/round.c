#include "coordinator/core/base/round.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

void round_start(struct round *round, struct out *out, const struct agents *agents,
                 struct message question, enum audience audience)
{
    if (round->owing)
        memset(round->owing, 0, round->room);
    *round = (struct round){ .question = question,
                             .open = true,
                             .audience = audience,
                             .owing = round->owing,
                             .room = round->room,
                             .since = out->now };
    round->question.id = next_id(out);
    text_copy(round->text, sizeof round->text, message_field(&question, 0));
    message_set_text(&round->question, round->text);
    EACH_WELCOMED (agents, agent)
        round_ask(round, out, agent);
    out_note_move(out);
}

void round_ask(struct round *round, struct out *out, const struct agent *agent)
{
    bool runs_task = !agent->lead && !agent->task_ended;
    if (round->audience != ASK_ALL && !(round->audience == ASK_LEAD ? agent->lead : runs_task))
        return;
    round->owing = room_for_agent(round->owing, &round->room, sizeof(bool), agent->id);
    if (!round->owing)
        abort(); /* the lead agent starts another coordinator */
    round->owing[agent->id] = true;
    round->pending++;
    agent_send(agent, out, round->question);
}

static void add_detail(struct round *round, const char *detail)
{
    size_t size = sizeof round->detail;
    if (strlen(round->detail) + strlen(detail) + 8 < size)
        text_append(round->detail, size, "%s%s", *round->detail ? ", " : "", detail);
    else if (!text_ends_with(round->detail, "..."))
        text_append(round->detail, size, ", ...");
}

bool round_take_answer(struct round *round, const struct agent *agent, const struct message *done)
{
    if (!round->open || !round_is_owed_by(round, agent) || done->id != round->question.id)
        return false;
    round_lose(round, agent);
    round->count += clock_earlier(larger(done->a, 0), WORLD_SIZE_MAX);
    if (done->step && round_asks(round, MSG_DRAIN))
        round->status = (int)done->step;
    if (done->b)
        round->program = !round->program || round->program == done->b ? done->b : -1;
    if (*message_field(done, 0))
        add_detail(round, message_field(done, 0));
    return true;
}

void round_lose(struct round *round, const struct agent *agent)
{
    if (!round_is_owed_by(round, agent))
        return;
    round->owing[agent->id] = false;
    round->pending -= round->open;
}

bool round_await(struct round *round, struct out *out, msec_t patience)
{
    if (round->pending > 0 && !due(out, patience == NEVER ? NEVER : round->since + patience))
        return false;
    round->open = false;
    out_note_move(out);
    return true;
}

void round_drop(struct round *round)
{
    round->open = false;
}

bool round_asks(const struct round *round, enum message_type type)
{
    return round->open && round->question.type == type;
}

bool round_counts_handlers(const struct round *round)
{
    return round_asks(round, MSG_PROBE);
}

bool round_is_owed_by(const struct round *round, const struct agent *agent)
{
    return agent && agent->id < round->room && round->owing[agent->id];
}
