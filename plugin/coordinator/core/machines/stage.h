/* `autoresume stage`: a command with a folder of its own, skipped once it has succeeded, and run
 * again in place if it fails. */
#ifndef CORE_MACHINES_STAGE_H
#define CORE_MACHINES_STAGE_H

#include "coordinator/core/base/round.h"

enum stage_state {
    STAGE_IDLE,
    STAGE_RUNNING,
    STAGE_ENDED,
    STAGE_SWEEPING, /* what is left of the command is killed */
    STAGE_CHECKING, /* the nodes and their GPUs */
    STAGE_REOPENING
};

struct stage {
    enum stage_state state;
    msec_t since;
    struct client *command;
    int64_t fingerprint;
    int status;
    bool hung;
    bool progressed; /* since it last started */
    int stalls;
    unsigned sweeps;
};

/* What the job's stages share. */
struct stages {
    int64_t revision; /* the highest of those that the script has come to */
    int64_t reruns;   /* in place */
};

void stage_enter(struct stage *stage, struct out *out, enum stage_state state);
void stage_identify(struct stage *stage, int64_t fingerprint);
void stage_set_command(struct stage *stage, struct client *command);
void stage_lose_command(struct stage *stage);
void stage_reset(struct stage *stage);
void stage_start(struct stage *stage);
void stage_end(struct stage *stage, int status);
void stage_hang(struct stage *stage, struct out *out);
void stage_note_progress(struct stage *stage);
void stage_count_stall(struct stage *stage, bool excused);
/* Does nothing if it is too soon after the last. */
void stage_sweep(struct stage *stage, struct out *out, struct round *round,
                 const struct agents *agents, const char *name);
void stage_note_swept(struct stage *stage, msec_t now);

enum stage_change {
    STAGE_AS_BEFORE,
    STAGE_COMMAND_CHANGED,
    STAGE_OUTDATED /* by a change to one before it */
};

enum stage_change stages_compare(const struct stages *stages, const struct memory *own,
                                 int64_t command);
void stages_revise(struct stages *stages, struct memory *own, const struct memory *run,
                   int64_t command, bool differs);
/* Returns false if there have been `most` already. */
bool stages_count_rerun(struct stages *stages, int64_t most);

#endif
