#include "coordinator/core/machines/blame.h"

#include <string.h>

#include "protocol/constants.h"
#include "util/text.h"

#define ROLL_CALL_PATIENCE (3 * SECOND)
#define CHECK_PATIENCE (10 * SECOND)
/* Long enough for a step to start, and for a hung device to be found out. */
#define GPUS_PATIENCE (GPU_PROBE_PATIENCE + 30 * SECOND)
#define GPUS_WORTHWHILE (5 * SECOND)
#define GPUS_ANSWER_TIME (2 * SECOND)

static void add(char list[NODES_TEXT_MAX], const char *node)
{
    size_t length = strlen(node);
    for (const char *at = list; *at; at += strcspn(at, ","), at += *at == ',') {
        if (strcspn(at, ",") == length && !strncmp(at, node, length))
            return;
    }
    if (length > 0 && strlen(list) + length + 2 <= NODES_TEXT_MAX)
        text_append(list, NODES_TEXT_MAX, "%s%s", *list ? "," : "", node);
}

void blame_suspect(struct blame *blame, const char *node)
{
    add(blame->suspects, node);
}

void blame_nodes(struct blame *blame, const char *nodes)
{
    char copy[NODES_TEXT_MAX];
    text_copy(copy, sizeof copy, nodes);
    for (char *rest = copy, *node; (node = strtok_r(rest, ",", &rest));)
        add(blame->faulty, node);
}

void blame_silent(struct blame *blame, const struct round *round, const struct agents *agents)
{
    EACH_WELCOMED (agents, agent) {
        if (round_is_owed_by(round, agent) && !agent->lead)
            add(blame->faulty, agent->node);
    }
}

/* An agent that vanished may only have been killed with its step; its node's slurmd can tell. */
static void check_suspects(struct blame *blame, struct out *out)
{
    blame->nodes_until = out->now + CHECK_PATIENCE;
    blame->nodes = *blame->suspects ? NODES_CHECKING : NODES_CHECKED;
    if (*blame->suspects)
        emit(out, (struct action){ ACTION_CHECK_NODES, .suspects = blame->suspects });
}

bool blame_await_nodes(struct blame *blame, struct out *out, struct round *round,
                       const struct agents *agents)
{
    bool was_displaced = blame->nodes == NODES_ROLL_CALL && !round->open;
    if (blame->nodes == NODES_UNCHECKED || was_displaced) {
        blame->nodes = NODES_ROLL_CALL;
        round_start(round, out, agents, (struct message){ .type = MSG_PROBE }, false);
    }
    bool calls_roll = blame->nodes == NODES_ROLL_CALL && round_calls_roll(round);
    if (calls_roll && round_await(round, out, ROLL_CALL_PATIENCE)) {
        blame_silent(blame, round, agents);
        check_suspects(blame, out);
    }
    if (blame->nodes == NODES_CHECKING && due(out, blame->nodes_until))
        blame->nodes = NODES_CHECKED;
    return blame->nodes == NODES_CHECKED;
}

static void check_gpus(struct blame *blame, struct out *out, msec_t last_call)
{
    msec_t patience = clock_earlier(GPUS_PATIENCE, last_call - out->now - GPUS_ANSWER_TIME);
    if (patience < GPUS_WORTHWHILE) {
        blame->gpus = GPUS_CHECKED;
        tell(out, "there is no time left to check the job's GPUs");
        return;
    }
    blame->gpus = GPUS_CHECKING;
    blame->gpus_until = out->now + patience + GPUS_ANSWER_TIME;
    emit(out, (struct action){ ACTION_CHECK_GPUS, .gpus = { blame->faulty, patience } });
}

bool blame_await_gpus(struct blame *blame, struct out *out, msec_t last_call)
{
    if (blame->gpus == GPUS_UNCHECKED)
        check_gpus(blame, out, last_call);
    if (blame->gpus == GPUS_CHECKING && due(out, blame->gpus_until))
        blame->gpus = GPUS_CHECKED;
    return blame->gpus != GPUS_CHECKING;
}

void blame_take_nodes(struct blame *blame, const char *dead)
{
    if (blame->nodes != NODES_CHECKING)
        return;
    blame_nodes(blame, dead);
    blame->nodes = NODES_CHECKED;
}

void blame_take_gpus(struct blame *blame, const char *failed)
{
    blame->gpus = failed ? GPUS_BLAMED : GPUS_CHECKED;
    if (failed)
        blame_nodes(blame, failed);
}

void blame_doubt_nodes(struct blame *blame)
{
    blame->nodes = NODES_UNCHECKED;
}

void blame_reset(struct blame *blame)
{
    *blame = (struct blame){ 0 };
}
