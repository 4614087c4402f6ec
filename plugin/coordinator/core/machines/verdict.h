/* Whether the job resumes, and what that rests on. */
#ifndef CORE_MACHINES_VERDICT_H
#define CORE_MACHINES_VERDICT_H

#include "coordinator/core/base/out.h"
#include "coordinator/core/types/event.h"

enum verdict_state {
    VERDICT_NONE,
    VERDICT_RESUME,
    VERDICT_GIVE_UP,
    VERDICT_LEAVE, /* what happens is not our doing */
    VERDICT_SUPERSEDED,
};

struct verdict {
    enum verdict_state state;
    const char *hopeless; /* why a further attempt would be no use, or NULL */
    bool program_harms;   /* it must not write once more */
    bool stop_file;
    bool end_file;
    bool progressed;
    int stalls;       /* attempts in a row without progress */
    bool stalled_out; /* the verdict rests on them alone */
    char why[256];    /* the job is not requeued */
};

void verdict_enter(struct verdict *verdict, enum verdict_state state);
/* With an "end" event. */
void verdict_record_why(struct verdict *verdict, struct out *out, const char *why);
void verdict_set_why(struct verdict *verdict, const char *why);
void verdict_set_hopeless(struct verdict *verdict, const char *why);
void verdict_distrust_program(struct verdict *verdict);
void verdict_note_files(struct verdict *verdict, const struct look_result *found);
void verdict_set_progressed(struct verdict *verdict, bool progressed);
void verdict_set_stalls(struct verdict *verdict, int stalls);
void verdict_set_stalled_out(struct verdict *verdict, bool stalled_out);

#endif
