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

static char *find(char *list, const char *node)
{
    for (char *at = list; *at; at += strcspn(at, ","), at += *at == ',') {
        if (strcspn(at, ",") == strlen(node) && text_starts_with(at, node))
            return at;
    }
    return NULL;
}

static void add(char list[NODES_TEXT_MAX], const char *node)
{
    if (*node && !find(list, node) && strlen(list) + strlen(node) + 2 <= NODES_TEXT_MAX)
        text_append(list, NODES_TEXT_MAX, "%s%s", *list ? "," : "", node);
}

static void add_all(char list[NODES_TEXT_MAX], const char *nodes)
{
    char copy[NODES_TEXT_MAX];
    text_copy(copy, sizeof copy, nodes);
    for (char *rest = copy, *node; (node = strtok_r(rest, ",", &rest));)
        add(list, node);
}

void blame_lose_agent(struct blame *blame, const struct agent *agent, bool broken)
{
    round_lose(&blame->roll_call, agent);
    if (!agent->farewell)
        add(broken && !agent->task_ended ? blame->vanished : blame->suspects, agent->node);
}

/* It may be the same agent, whose link was only cut. */
void blame_greet_agent(struct blame *blame, const struct agent *agent)
{
    char *found = find(blame->vanished, agent->node);
    if (!found)
        return;
    const char *rest = found + strlen(agent->node);
    rest += *rest == ',';
    memmove(found, rest, strlen(rest) + 1);
    add(blame->suspects, agent->node);
}

bool blame_take_answer(struct blame *blame, const struct agent *agent, const struct message *done)
{
    return round_take_answer(&blame->roll_call, agent, done);
}

void blame_nodes(struct blame *blame, const char *nodes)
{
    add_all(blame->faulty, nodes);
}

static void blame_dead(struct blame *blame, const char *nodes)
{
    add_all(blame->dead, nodes);
    add_all(blame->faulty, nodes);
}

void blame_silent(struct blame *blame, const struct round *round, const struct agents *agents)
{
    EACH_WELCOMED (agents, agent) {
        if (round_is_owed_by(round, agent) && !agent->lead)
            add(blame->faulty, agent->node);
    }
}

/* An agent that is gone may only have been killed with its step; Slurm and slurmd can tell. */
static void check_suspects(struct blame *blame, struct out *out, const struct agents *agents,
                           bool of_all)
{
    char asked[NODES_TEXT_MAX] = "";
    EACH_WELCOMED (agents, agent) {
        if (round_is_owed_by(&blame->roll_call, agent))
            add(blame->vanished, agent->node);
    }
    add_all(blame->unproven, blame->vanished);
    add_all(asked, blame->vanished);
    add_all(asked, blame->suspects);
    *blame->vanished = *blame->suspects = '\0';
    blame->nodes = NODES_CHECKING;
    blame->had_suspects = *asked || of_all || blame->answers_owed > 0;
    if (!*asked && !of_all)
        return;
    blame->nodes_until = out->now + CHECK_PATIENCE;
    blame->answers_owed++;
    emit(out, (struct action){ ACTION_CHECK_NODES, .nodes = { asked, of_all } });
}

/* The call also draws a reset from a node that has restarted. */
bool blame_await_nodes(struct blame *blame, struct out *out, const struct agents *agents,
                       bool after_crash, bool of_all)
{
    struct round *roll_call = &blame->roll_call;
    if (blame->nodes == NODES_UNCHECKED) {
        blame->nodes = NODES_ROLL_CALL;
        round_start(roll_call, out, agents, (struct message){ .type = MSG_PROBE },
                    ASK_RUNNING_TASKS);
    }
    if (blame->nodes == NODES_ROLL_CALL && round_await(roll_call, out, ROLL_CALL_PATIENCE)) {
        if (after_crash)
            blame_silent(blame, roll_call, agents);
        check_suspects(blame, out, agents, of_all);
    }
    if (blame->nodes == NODES_CHECKING && (!blame->answers_owed || due(out, blame->nodes_until))) {
        blame_dead(blame, blame->unproven);
        *blame->unproven = '\0';
        blame->nodes = NODES_CHECKED;
    }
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

void blame_take_nodes(struct blame *blame, const char *dead, bool shown)
{
    blame_dead(blame, dead);
    if (--blame->answers_owed == 0 && shown)
        *blame->unproven = '\0';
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
    blame->nodes = NODES_UNCHECKED;
    blame->gpus = GPUS_UNCHECKED;
}
