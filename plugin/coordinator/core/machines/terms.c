#include "coordinator/core/machines/terms.h"

bool terms_await_stop(const struct terms *terms, const struct agents *agents)
{
    if (!terms->came || terms->unexplained_since || terms->hit)
        return false;
    bool is_held = false;
    EACH_WELCOMED (agents, agent)
        is_held |= agent->term != HELD_NONE;
    return is_held;
}

void terms_hold(struct terms *terms, struct agent *agent, bool hit)
{
    terms->came = true;
    terms->came_to_lead |= agent->lead;
    agent_set_term(agent, hit ? HELD_TERM_THAT_HIT : HELD_TERM);
}

void terms_note_interrupt(struct terms *terms, const struct agent *agent)
{
    terms->interrupted = true;
    terms->script_interrupted |= agent->lead;
}

void terms_wonder(struct terms *terms, msec_t now)
{
    if (!terms->unexplained_since)
        terms->unexplained_since = now;
}

void terms_explain(struct terms *terms)
{
    terms->unexplained_since = 0;
}

static void release(struct out *out, struct agent *agent, struct message order)
{
    order.type = MSG_PASS_TERM;
    agent_send(agent, out, order);
    agent_set_term(agent, HELD_NONE);
}

/* One that is not passed on is dropped: the stop ends the programs in its own way. One that has
 * reached them anyway stays held, and keeps their agent from exiting. */
void terms_settle_one(struct terms *terms, struct out *out, struct agent *agent, bool pass)
{
    terms->passed |= pass && agent->lead;
    terms->dropped |= !pass;
    if (!pass && agent->term == HELD_TERM_THAT_HIT) {
        terms->hit = true;
        return;
    }
    release(out, agent, (struct message){ .a = !pass });
}

void terms_settle(struct terms *terms, struct out *out, const struct agents *agents, bool pass)
{
    EACH_WELCOMED (agents, agent) {
        if (agent->term != HELD_NONE)
            terms_settle_one(terms, out, agent, pass);
    }
    terms_explain(terms);
}

void terms_forget_hits(struct terms *terms, struct out *out, const struct agents *agents)
{
    EACH_WELCOMED (agents, agent) {
        if (agent->term == HELD_TERM_THAT_HIT)
            release(out, agent, (struct message){ .a = 1 });
    }
    terms->hit = false;
}

bool terms_pass_strays(struct terms *terms, struct out *out, const struct agents *agents)
{
    bool found = false;
    EACH_WELCOMED (agents, agent) {
        if (agent->term == HELD_NONE)
            continue;
        found = terms->strayed = true;
        terms->passed |= agent->lead;
        release(out, agent, (struct message){ .b = 1 });
    }
    return found;
}

void terms_let_through(struct terms *terms, struct out *out, const struct agents *agents)
{
    if (!terms->let_through)
        terms_settle(terms, out, agents, true);
    terms->let_through = true;
}
