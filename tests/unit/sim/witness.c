/* Tells a scenario what the coordinator's actions would show a user. */
#include "sim/world.h"

static const char *stage_of(const struct action *action)
{
    static const char *const names[1 + STAGES_MAX] = { "", "a", "b" };
    return names[world.coordinator.shelves[action->folder]];
}

static void tell_status(const struct progress *progress)
{
    bool stuck =
        progress->advanced && progress->patience && now - progress->advanced > progress->patience;
    WITNESS("status state=%s stuck=%d step_us=%" PRId64, progress->state, stuck, progress->step_us);
}

static void tell_answer(const struct request *answer)
{
    static const char *const types[] = {
        [REQUEST_TAKEN] = "taken", [REQUEST_DONE] = "done", [REQUEST_REFUSED] = "declined"
    };
    WITNESS("%s verb=%s step=%" PRId64 " detail=%s", types[answer->state],
            request_verb_name(answer->verb), answer->step, answer->detail);
}

void witness_action(const struct action *action)
{
    if (action->type == ACTION_SAY)
        WITNESS("said detail=%s", action->line);
    if (action->type == ACTION_RECORD)
        WITNESS("%s step=%" PRId64 " stage=%s detail=%s", action->record.event, action->record.step,
                stage_of(action), action->record.detail);
    if (action->type == ACTION_WRITE_STATUS)
        tell_status(action->progress);
    if (action->type == ACTION_ANSWER)
        tell_answer(action->answer);
}
