/* Runs as the user. */
#include "preflight/holes.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "launch/launch.h"
#include "launch/wish.h"
#include "preflight/placement.h"
#include "protocol/message.h"
#include "util/say.h"
#include "util/text.h"

/* As a clause that follows the option's name; or NULL. */
static const char *obstacle(const struct settings *settings)
{
    if (strcmp(launch_value(LAUNCH_ROLE), ROLE_BATCH) != 0 || getenv(LAUNCH_BY_COMMAND))
        return "works only as an option of sbatch; give it there, or use Slurm's own --time-min";
    if (!settings->resume || settings->max == 0 || !(settings->on & 1U << REASON_TIMEOUT))
        return "would cut short a job that is not resumed at its limit; have it resumed, or leave "
               "this out";
    if (getenv(LAUNCH_TIME_MIN))
        return "sets --time-min, which this job has already; give its value as TIME, and drop it";
    if (settings->fill > placement_limit())
        return "has a TIME above the time limit; shorten it, or raise --time";
    if (settings->fill != TIME_AUTO && settings->lead >= settings->fill)
        return "has a TIME that is not above --ckpt-lead, so such a hole would hold no work; "
               "lengthen it, or write auto";
    return NULL;
}

int holes_check(const struct settings *settings, struct fault *fault)
{
    bool is_asked = options_given(OPTION_FILL) && settings->fill != TIME_OFF;
    if (!is_asked || !obstacle(settings))
        return 0;
    return fault_set(fault, EINVAL, "--%s %s", options_name(OPTION_FILL), obstacle(settings));
}

void holes_settle(const struct settings *settings, msec_t floor, char answer[HOLES_ANSWER_MAX])
{
    char text[FILL_TEXT_MAX];
    struct fill_terms terms = { settings->fill, floor };
    *answer = '\0';
    if (terms.choice == TIME_OFF || floor == NEVER || obstacle(settings))
        return;
    fill_format(terms, text);
    text_format(answer, HOLES_ANSWER_MAX, "\n%s", text);

    /* Slurm refuses a --time-min above a limit that we do not know, so only the user may risk it.
     */
    msec_t limit = placement_limit();
    msec_t least = fill_first(terms, settings->lead, limit);
    bool is_users = options_given(OPTION_FILL) && least < terms.choice + MINUTE;
    if (least < limit && (limit != NEVER || is_users))
        text_append(answer, HOLES_ANSWER_MAX, "\n%" PRId64, least / MINUTE);
    else if (limit == NEVER && options_given(OPTION_FILL))
        say("the first attempt waits for its whole limit; with --time, it could take a hole too");
}
