/* Splits a shell script into commands and words. Runs as the user. */
#include "nested/words.h"

#include <fnmatch.h>
#include <string.h>

/* A `<` counts as a blank, so that `bash <FILE` reads as `bash FILE`. */
#define BLANKS " \t\r<"
#define SEPARATORS "\n;|&()`"

bool word_matches(const char *word, const char *pattern)
{
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

/* Terminates the word in place, and returns the character that ended it. */
static char cut_word(char **text)
{
    char *in = *text;
    char *out = in;
    for (char quote = '\0'; *in && (quote || !strchr(BLANKS SEPARATORS ">", *in)); in++) {
        if (*in == '\\' && quote != '\'' && in[1]) {
            if (*++in != '\n')
                *out++ = *in;
        } else if (*in == quote) {
            quote = '\0';
        } else if (!quote && strchr("'\"", *in)) {
            quote = *in;
        } else {
            *out++ = *in;
        }
    }
    char end = *in;
    *out = '\0';
    *text = in + (end != '\0');
    return end;
}

bool words_next(char **text, char *words[WORDS_MAX])
{
    size_t count = 0;
    bool is_target = false;
    char end = **text ? ' ' : '\0';
    bool more = end != '\0';
    while (end && !strchr(SEPARATORS, end)) {
        if (end == '>') {
            is_target = true;
            *text += **text == '&';
        }
        if (**text == '#')
            *text += strcspn(*text, "\n");
        char *word = *text;
        end = cut_word(text);
        if (*word && !is_target && count + 1 < WORDS_MAX)
            words[count++] = word;
        is_target &= !*word;
    }
    words[count] = NULL;
    return more;
}
