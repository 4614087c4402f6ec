#include "config/fill.h"

#include <inttypes.h>
#include <string.h>

#include "util/duration.h"
#include "util/text.h"

/* Until an attempt has shown what it needs, a hole is at least this part of the limit, and a lead
 * that was given at most this part of the hole. */
#define FIRST_SHARE 4

void fill_format(struct fill_terms terms, char text[FILL_TEXT_MAX])
{
    if (terms.choice == TIME_AUTO)
        text_format(text, FILL_TEXT_MAX, "%" PRId64 ",auto", terms.floor);
    else
        text_format(text, FILL_TEXT_MAX, "%" PRId64 ",%" PRId64, terms.floor, terms.choice);
}

struct fill_terms fill_parse(const char *text)
{
    char copy[FILL_TEXT_MAX];
    char *choice = copy;
    struct fill_terms terms = { .choice = TIME_AUTO };
    text_copy(copy, sizeof copy, text);
    bool is_whole =
        text_to_number(strsep(&choice, ","), DURATION_MAX, &terms.floor) == 0 && choice &&
        (!strcmp(choice, "auto") || text_to_number(choice, DURATION_MAX, &terms.choice) == 0);
    return is_whole ? terms : (struct fill_terms){ .choice = TIME_OFF };
}

msec_t fill_bound(struct fill_terms terms, msec_t length, msec_t limit)
{
    length = length > terms.floor ? length : terms.floor;
    if (length >= limit)
        return limit;
    return clock_earlier(length <= MINUTE ? MINUTE : (length + MINUTE - 1) / MINUTE * MINUTE,
                         limit);
}

msec_t fill_first(struct fill_terms terms, msec_t lead, msec_t limit)
{
    if (terms.choice != TIME_AUTO)
        return fill_bound(terms, terms.choice, limit);
    if (limit == NEVER)
        return NEVER;
    msec_t share = limit / FIRST_SHARE;
    return fill_bound(terms, FIRST_SHARE * lead > share ? FIRST_SHARE * lead : share, limit);
}
