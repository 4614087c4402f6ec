/* Splits a shell script into commands and words. Nothing is expanded or run. */
#ifndef NESTED_WORDS_H
#define NESTED_WORDS_H

#include <stdbool.h>

#define WORDS_MAX 256

/* Takes the next command from `*text`, which it overwrites. `words` ends in NULL, and has no
 * quotes, comments or targets of output. Returns false at the text's end. */
bool words_next(char **text, char *words[WORDS_MAX]);

/* `pattern` is an extended shell pattern. */
bool word_matches(const char *word, const char *pattern);

#endif
