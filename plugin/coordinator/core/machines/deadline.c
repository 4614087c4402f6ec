#include "coordinator/core/machines/deadline.h"

#define RECHECK_PATIENCE (2 * SECOND)

void deadline_outdate(struct deadline *deadline)
{
    deadline->outdated = true;
}

void deadline_set(struct deadline *deadline, struct limit limit)
{
    deadline->limit = limit;
    deadline->outdated = false;
}

void deadline_begin_recheck(struct deadline *deadline, msec_t now)
{
    if (now > deadline->recheck_since + 2 * RECHECK_PATIENCE)
        deadline->recheck_since = now;
}

msec_t deadline_recheck_end(const struct deadline *deadline)
{
    /* With no time left at all, we have most likely been suspended, and the limit has moved. */
    msec_t left = deadline->limit.end - deadline->recheck_since;
    msec_t patience = left < SECOND ? RECHECK_PATIENCE : clock_earlier(RECHECK_PATIENCE, left / 4);
    return deadline->recheck_since + patience;
}

void deadline_say_lead(struct deadline *deadline, struct out *out, msec_t given, msec_t length,
                       msec_t lead)
{
    if (!deadline->said_lead)
        tell(out, "--ckpt-lead is %s, but the limit is only %s; asking %s ahead instead",
             SHOW(given), SHOW(length), SHOW(lead));
    deadline->said_lead = true;
}

void deadline_say_nothing_to_resume(struct deadline *deadline, struct out *out, const char *dir)
{
    if (!deadline->said_nothing)
        tell(out,
             "time is up, but no program has attached, none handles the checkpoint signal, and no "
             "checkpoint was seen in %s. A further attempt would start from nothing, so the job is "
             "left to its limit. Save under that folder, or name your files with --ckpt-pattern",
             dir);
    deadline->said_nothing = true;
}
