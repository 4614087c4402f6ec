/* Quotes the words of a command. Runs as the user. */
#include "launch/quote.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "util/text.h"

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

static void append(struct words *words, const char *text)
{
    words->cut |= text_append(words->text, sizeof words->text, "%s", text) < 0;
}

static void append_quoting(struct words *words, const char *word)
{
    /* zsh takes a leading = for a command to look up. */
    if (*word && *word != '=' && !word[strspn(word, PLAIN)]) {
        append(words, word);
        return;
    }
    append(words, "'");
    for (const char *at = word; *at && !words->cut; at++)
        append(words, *at == '\'' ? "'\\''" : (char[]){ *at, '\0' });
    append(words, "'");
}

static void part(struct words *words)
{
    append(words, *words->text ? " " : "");
}

void words_add(struct words *words, const char *word)
{
    part(words);
    append_quoting(words, word);
}

void words_add_all(struct words *words, char *const *all)
{
    for (; *all; all++)
        words_add(words, *all);
}

void words_add_option(struct words *words, const char *name, const char *value)
{
    words_add_quoted(words, "--");
    append(words, name);
    append(words, value ? "=" : "");
    if (value && *value)
        append_quoting(words, value);
}

void words_add_quoted(struct words *words, const char *text)
{
    if (*text)
        part(words);
    append(words, text);
}

void words_begin(struct words *words, const char *program)
{
    char here[PATH_MAX] = "";
    words->cut |= !getcwd(here, sizeof here);
    words_add(words, "cd");
    words_add(words, here);
    words_add_quoted(words, "&&");
    words_add(words, program);
}
