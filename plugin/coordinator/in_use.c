/* Asks one agent on each node which checkpoints are in use there. Runs as the job's user. */
#include "coordinator/in_use.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "coordinator/coordinator.h"
#include "coordinator/server.h"
#include "util/text.h"

#define PATIENCE_SECONDS 20

struct node {
    char name[NODE_NAME_MAX];
    uint32_t asked; /* the last question that it has answered, or that an agent there owes */
};

struct agent {
    size_t node;
    bool welcome;  /* an agent takes no order before its welcome */
    uint32_t owes; /* the question, or 0 */
};

/* The main thread's own. */
static struct node *nodes;
static size_t node_count;
static struct agent *agents; /* by id */
static size_t agent_count;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static uint32_t question;
static struct readers *answers; /* NULL unless the question is open */

void in_use_ask(struct readers *readers)
{
    struct timespec give_up;
    clock_gettime(CLOCK_REALTIME, &give_up);
    give_up.tv_sec += PATIENCE_SECONDS;
    pthread_mutex_lock(&lock);
    question++;
    answers = readers;
    eventfd_write(coordinator.bell, 1);
    while (answers && pthread_cond_timedwait(&answered, &lock, &give_up) == 0)
        continue;
    if (answers)
        answers->incomplete = true;
    answers = NULL;
    pthread_mutex_unlock(&lock);
}

static void *grow(void *array, size_t *count, size_t index, size_t size)
{
    if (index < *count)
        return array;
    char *grown = reallocarray(array, index + 1, size);
    if (!grown) /* the lead agent starts another coordinator */
        abort();
    memset(grown + *count * size, 0, (index + 1 - *count) * size);
    *count = index + 1;
    return grown;
}

static void greet(uint32_t id, const char *name)
{
    size_t node = 0;
    while (node < node_count && strncmp(nodes[node].name, name, NODE_NAME_MAX - 1) != 0)
        node++;
    nodes = grow(nodes, &node_count, node, sizeof *nodes);
    text_copy(nodes[node].name, sizeof nodes[node].name, name);
    agents = grow(agents, &agent_count, id, sizeof *agents);
    agents[id] = (struct agent){ .node = node };
}

void in_use_welcome(uint32_t id)
{
    if (id < agent_count)
        agents[id].welcome = true;
}

static void take_answer(struct agent *agent, const struct message *answer)
{
    if (answer->id == agent->owes)
        agent->owes = 0;
    pthread_mutex_lock(&lock);
    if (answers && answer->id == question) {
        answers->incomplete |= answer->a != 0;
        for (unsigned i = 0; *message_field(answer, i); i++)
            readers_add(answers, message_field(answer, i));
    }
    pthread_mutex_unlock(&lock);
}

void in_use_take(uint32_t id, const struct message *message)
{
    if (message && message->type == MSG_HELLO)
        greet(id, message_field(message, 1));
    if (id >= agent_count)
        return;
    struct agent *agent = &agents[id];
    if (!message) {
        if (agent->owes && agent->owes == nodes[agent->node].asked) /* another there may answer */
            nodes[agent->node].asked = 0;
        *agent = (struct agent){ 0 };
    } else if (message->type == MSG_READING) {
        take_answer(agent, message);
    }
}

/* Returns whether an answer is still to come. */
static bool ask_nodes(void)
{
    bool owed = false;
    for (uint32_t id = 0; id < agent_count; id++) {
        struct agent *agent = &agents[id];
        if (agent->welcome && nodes[agent->node].asked != question) {
            agent->owes = nodes[agent->node].asked = question;
            server_send(id,
                        &(struct message){ .type = MSG_READERS, .id = question, .a = getpid() });
        }
        owed |= agent->owes == question;
    }
    return owed;
}

void in_use_turn(void)
{
    pthread_mutex_lock(&lock);
    if (answers && !ask_nodes()) {
        answers = NULL;
        pthread_cond_signal(&answered);
    }
    pthread_mutex_unlock(&lock);
}
