/* One question to all agents. */
#ifndef CORE_BASE_ROUND_H
#define CORE_BASE_ROUND_H

#include "config/stage.h"
#include "coordinator/core/base/agents.h"

enum audience {
    ASK_ALL,
    ASK_LEAD,
    ASK_RUNNING_TASKS,
};

struct round {
    struct message question;
    char text[STAGE_MAX];
    bool open;
    enum audience audience;
    bool *owing; /* by an agent's id. It outlasts the round, to tell who was silent */
    size_t room;
    int pending;
    int64_t count;
    int64_t program; /* the fingerprint of those signalled, or -1 if they differ */
    int status;      /* in a drain: a wait status that is not 0 */
    char detail[512];
    msec_t since;
};

void round_start(struct round *round, struct out *out, const struct agents *agents,
                 struct message question, enum audience audience);
void round_ask(struct round *round, struct out *out, const struct agent *agent);
/* Returns false if it answers another question. */
bool round_take_answer(struct round *round, const struct agent *agent, const struct message *done);
void round_lose(struct round *round, const struct agent *agent);
/* Closes it and returns true, once all have answered or `patience` has passed. */
bool round_await(struct round *round, struct out *out, msec_t patience);
void round_drop(struct round *round);

bool round_asks(const struct round *round, enum message_type type);
bool round_counts_handlers(const struct round *round);
bool round_is_owed_by(const struct round *round, const struct agent *agent);

#endif
