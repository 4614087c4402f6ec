/* The report: one HTML page that needs no script and loads nothing. */
#ifndef CLI_HISTORY_PAGE_H
#define CLI_HISTORY_PAGE_H

#include "cli/history/words.h"

/* To standard output, which the caller checks for errors. */
void page_print(struct history *history);

extern const char PAGE_STYLE[];

/* Draws attempts on one clock, on which `scale` fills the width. Returns whether some time between
 * them is unrecorded. */
bool bar_of_attempts(const struct history *history, const struct attempt *attempts, size_t count,
                     msec_t from, msec_t scale);

/* Draws one piece for each kind of time, in the order given. */
void bar_of_sums(const struct sums *sums, const enum kind order[KINDS], double whole);

#endif
