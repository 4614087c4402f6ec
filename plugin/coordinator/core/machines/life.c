#include "coordinator/core/machines/life.h"

#include <sys/wait.h>

#include "util/text.h"

struct exit_text exit_show(int status)
{
    struct exit_text out;
    if (WIFSIGNALED(status))
        text_format(out.text, sizeof out.text, "was killed by signal %d", WTERMSIG(status));
    else
        text_format(out.text, sizeof out.text, "ended with exit code %d", WEXITSTATUS(status));
    return out;
}

void life_enter(struct life *life, struct out *out, enum life_state state)
{
    life->state = state;
    life->since = out->now;
    out_note_move(out);
    if (state == LIFE_OVER)
        out_close(out);
}

void life_inherit(struct life *life, const struct message *hello)
{
    life->inherited_pause = (enum pause)hello->b;
    life->inherited_cause = (enum reason)hello->id;
}

void life_settle_by(struct life *life, msec_t when)
{
    life->settled_at = when;
}

void life_end_script(struct life *life, int status)
{
    life->script_ended = true;
    life->script_status = status;
}

void life_take_up_crash(struct life *life, int status)
{
    life->crash_status = status;
}

void life_ask_resubmit(struct life *life, msec_t now)
{
    life->resubmit_since = now;
}

void life_answer_resubmit(struct life *life, bool allowed)
{
    life->resubmit_since = 0;
    life->resubmitted |= allowed;
}
