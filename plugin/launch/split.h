/* Takes a command apart into its words: the inverse of quote.h. Nothing is expanded. */
#ifndef LAUNCH_SPLIT_H
#define LAUNCH_SPLIT_H

#include <stdbool.h>
#include <stddef.h>

struct split {
    char **words; /* ends in NULL */
    size_t count;
    char special; /* the first unquoted character that a shell would act on, or 0 */
};

/* Blanks part words; quotes and backslashes are a POSIX shell's. Fails with EINVAL if a quote is
 * left open. */
int split_text(struct split *split, const char *text);

/* Takes one that failed. */
void split_free(struct split *split);

#endif
