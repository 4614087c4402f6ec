#include "coordinator/core/machines/verdict.h"

#include "util/text.h"

void verdict_enter(struct verdict *verdict, enum verdict_state state)
{
    verdict->state = state;
}

void verdict_record_why(struct verdict *verdict, struct out *out, const char *why)
{
    verdict_set_why(verdict, why);
    record(out, 0, "end", -1, why);
}

void verdict_set_why(struct verdict *verdict, const char *why)
{
    text_copy(verdict->why, sizeof verdict->why, why);
}

void verdict_set_hopeless(struct verdict *verdict, const char *why)
{
    verdict->hopeless = why;
}

void verdict_distrust_program(struct verdict *verdict)
{
    verdict->program_harms = true;
}

void verdict_note_files(struct verdict *verdict, const struct look_result *found)
{
    verdict->stop_file = found->stop_file;
    verdict->end_file = found->end_file;
}

void verdict_set_progressed(struct verdict *verdict, bool progressed)
{
    verdict->progressed = progressed;
}

void verdict_set_stalls(struct verdict *verdict, int stalls)
{
    verdict->stalls = stalls;
}

void verdict_set_stalled_out(struct verdict *verdict, bool stalled_out)
{
    verdict->stalled_out = stalled_out;
}
