/* Takes a command apart into its words. Runs as the user. */
#include "launch/split.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\n"

static bool escapes_next(const char *at, char quote)
{
    return *at == '\\' && at[1] && quote != '\'' && (!quote || strchr("\"\\$`", at[1]));
}

/* Returns the text after the word, or NULL if that has no end. */
static const char *copy_word(struct split *split, const char *at, char *out)
{
    char quote = '\0';
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (!quote && !split->special && strchr("|&;<>$`", *at))
            split->special = *at;
        if (escapes_next(at, quote))
            *out++ = *++at;
        else if (*at == quote)
            quote = '\0';
        else if (!quote && strchr("'\"", *at))
            quote = *at;
        else
            *out++ = *at;
    }
    *out = '\0';
    return quote ? NULL : at;
}

int split_text(struct split *split, const char *text)
{
    /* One block: the list, and then the words. */
    size_t size = strlen(text) + 1;
    size_t most = size / 2 + 1;
    *split = (struct split){ .words = calloc(1, most * sizeof(char *) + size) };
    if (!split->words)
        return -1;
    char *out = (char *)(split->words + most);
    while (text && *(text += strspn(text, BLANKS))) {
        text = copy_word(split, text, out);
        split->words[split->count++] = out;
        out += strlen(out) + 1;
    }
    if (text)
        return 0;
    split_free(split);
    errno = EINVAL;
    return -1;
}

void split_free(struct split *split)
{
    free(split->words);
    *split = (struct split){ 0 };
}
