/* Writes a command for a person to paste into a POSIX shell. We never run one. */
#ifndef LAUNCH_QUOTE_H
#define LAUNCH_QUOTE_H

#include <stdbool.h>

/* Small enough for a variable in the environment of a site's Prolog. */
#define WORDS_MAX 16384

/* Starts as zeros. */
struct words {
    char text[WORDS_MAX];
    bool cut; /* the text is not the whole command, and must not be shown */
};

void words_add(struct words *words, const char *word);

/* `all` ends in NULL. */
void words_add_all(struct words *words, char *const *all);

/* --NAME=VALUE, or --NAME if the value is NULL. */
void words_add_option(struct words *words, const char *name, const char *value);

/* For text that is quoted already, or is the shell's own. */
void words_add_quoted(struct words *words, const char *text);

/* Runs `program` in our working directory, wherever the shell is. */
void words_begin(struct words *words, const char *program);

#endif
