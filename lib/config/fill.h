/* The terms on which a job takes holes in the schedule. They are settled at submission, where all
 * of its partitions are known, and travel with it as text. */
#ifndef CONFIG_FILL_H
#define CONFIG_FILL_H

#include "config/values.h"

#define FILL_TEXT_MAX 64

struct fill_terms {
    msec_t choice; /* the shortest hole, TIME_AUTO or TIME_OFF */
    msec_t floor;  /* the site's; NEVER if it allows none */
};

void fill_format(struct fill_terms terms, char text[FILL_TEXT_MAX]);

/* Anything else stands for TIME_OFF. */
struct fill_terms fill_parse(const char *text);

/* What Slurm can be asked for: whole minutes, from `length` and the floor up to `limit`. */
msec_t fill_bound(struct fill_terms terms, msec_t length, msec_t limit);

/* The first attempt's shortest hole. `limit` is NEVER if it is not known, and so may the answer be.
 */
msec_t fill_first(struct fill_terms terms, msec_t lead, msec_t limit);

#endif
