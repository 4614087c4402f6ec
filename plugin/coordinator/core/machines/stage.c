#include "coordinator/core/machines/stage.h"

#define SWEEP_GAP (SECOND / 5)
#define SWEEPS_GENTLE 5 /* then sruns are killed too */

void stage_enter(struct stage *stage, struct out *out, enum stage_state state)
{
    stage->state = state;
    stage->since = out->now;
    if (state == STAGE_SWEEPING)
        stage->sweeps = 0;
    out_note_move(out);
}

void stage_identify(struct stage *stage, int64_t fingerprint)
{
    stage->fingerprint = fingerprint;
}

void stage_set_command(struct stage *stage, struct client *command)
{
    stage->command = command;
}

void stage_lose_command(struct stage *stage)
{
    stage->command = NULL;
    stage->state = STAGE_IDLE;
}

void stage_reset(struct stage *stage)
{
    *stage = (struct stage){ 0 };
}

void stage_start(struct stage *stage)
{
    stage->progressed = stage->hung = false;
}

void stage_end(struct stage *stage, int status)
{
    stage->status = status;
}

void stage_hang(struct stage *stage, struct out *out)
{
    stage->hung = true;
    stage->sweeps = 0;
    out_note_move(out);
}

void stage_note_progress(struct stage *stage)
{
    stage->progressed = true;
}

void stage_count_stall(struct stage *stage, bool excused)
{
    stage->stalls = stage->progressed || excused ? 0 : stage->stalls + 1;
}

void stage_sweep(struct stage *stage, struct out *out, struct round *round,
                 const struct agents *agents, const char *name)
{
    if (stage->sweeps > 0 && !due(out, stage->since + SWEEP_GAP))
        return;
    struct message question = { .type = MSG_SWEEP, .a = stage->sweeps++ >= SWEEPS_GENTLE };
    message_set_text(&question, name);
    round_start(round, out, agents, question, ASK_ALL);
}

void stage_note_swept(struct stage *stage, msec_t now)
{
    stage->since = now;
}

/* Within one job the script is the same, so a command that differs only has a date, a host or a
 * port in it. A stage of an earlier release has no command on record. */
enum stage_change stages_compare(const struct stages *stages, const struct memory *own,
                                 int64_t command)
{
    bool comparable = !own->started && own->command && command;
    if (comparable && own->command != command)
        return STAGE_COMMAND_CHANGED;
    return own->succeeded && own->built_on < stages->revision ? STAGE_OUTDATED : STAGE_AS_BEFORE;
}

/* A job that goes on from an unfinished one may differ only by a date too, so its stages keep their
 * checkpoints. */
void stages_revise(struct stages *stages, struct memory *own, const struct memory *run,
                   int64_t command, bool differs)
{
    own->renew = differs && own->completions < run->completions;
    own->succeeded &= !differs;
    stages->revision = larger(stages->revision, own->revision);
    if (!own->succeeded && !own->renew) {
        own->built_on = run->revision;
        own->completions = run->completions;
    }
    if (command && !own->renew)
        own->command = command;
}

bool stages_count_rerun(struct stages *stages, int64_t most)
{
    return stages->reruns++ < most;
}
