/* Whether a submission takes holes in the schedule, and which. */
#ifndef PREFLIGHT_HOLES_H
#define PREFLIGHT_HOLES_H

#include "config/fill.h"
#include "config/options.h"

#define HOLES_ANSWER_MAX (2 * FILL_TEXT_MAX)

/* Refuses an --auto-resume-fill that cannot work. A site's default yields in silence. */
int holes_check(const struct settings *settings, struct fault *fault);

/* The lines that follow the folder's in our answer: see LAUNCH_TIME_MIN. */
void holes_settle(const struct settings *settings, msec_t floor, char answer[HOLES_ANSWER_MAX]);

#endif
