#include "coordinator/core/queries/prospects.h"

#include "coordinator/core/queries/resume.h"

/* What looks like a hang may be an evaluation, so a request that was taken is not dropped soon. */
#define PATIENCE (30 * MINUTE)

/* For the script to end after its program, or to start that again. */
#define AFTERMATH (30 * SECOND)

static const struct dead_end none = { NEVER, NULL };

const char *hang_in_the_way(const struct attempt *a)
{
    return is_running(a) && hung_folder(a) && !resume_is_listed(a, REASON_HANG)
               ? "the program seems to hang, and can save only between steps. scancel or scontrol "
                 "requeue would go back to its last checkpoint"
               : NULL;
}

struct dead_end ranks_cannot_save(const struct attempt *a, msec_t since)
{
    const char *why = hang_in_the_way(a);
    EACH_FOLDER (a, f) {
        const struct save_history *history = &f->save.history;
        bool failed = history->failed_from >= since && history->failed_from > f->saved_from;
        if (failed && !save_is_open(&f->save))
            return (struct dead_end){ 0, history->why };
        if (!why && is_running(a) && group_is_partial(&f->group))
            why = "some ranks have ended or never attached, and all are needed for a checkpoint";
    }
    return why ? (struct dead_end){ since + PATIENCE, why } : none;
}

struct dead_end program_is_absent(const struct attempt *a, msec_t since)
{
    const struct folder *f = current_folder(a);
    if (group_is_gone(&f->group))
        return (struct dead_end){
            f->group.left_at + AFTERMATH,
            "the program has ended, and what the script runs now has no way to save"
        };
    if (f->group.size == 0 && f->offer.ours && !f->visit.saved)
        return (struct dead_end){ since + PATIENCE,
                                  "the program has not attached in this attempt" };
    return none;
}

/* What earlier stages have saved does not help the one that runs. One that began after the request
 * is given time to show its way. */
struct dead_end nothing_is_saved(const struct attempt *a, msec_t since)
{
    const char *why = "no program has attached, none handles the checkpoint signal, and no "
                      "checkpoint has been seen, so nothing can be saved yet";
    const struct folder *f = current_folder(a);
    msec_t started_at = f->visit.started_at;
    if (!has_work_saved(a))
        return (struct dead_end){ 0, why };
    if (f->stage.state == STAGE_RUNNING && !*f->offer.path && !f->visit.saved)
        return (struct dead_end){ started_at <= since ? 0 : started_at + PATIENCE, why };
    return none;
}

bool is_saved_since(const struct attempt *a, msec_t since)
{
    bool saved = false;
    EACH_FOLDER (a, f) {
        bool has = larger(f->saved_from, f->watch.seen_at) >= since;
        if (!has && f->group.present > 0)
            return false;
        saved |= has;
    }
    return saved;
}
