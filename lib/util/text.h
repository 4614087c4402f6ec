/* Bounded strings. */
#ifndef UTIL_TEXT_H
#define UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* These three always terminate `out`. They fail with ENAMETOOLONG when they had to cut. */
int text_copy(char *out, size_t size, const char *text);
int text_format(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int text_append(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* The VALUE of NAME=VALUE, or NULL if it sets another name. */
const char *text_value_of(const char *setting, const char *name);

/* Reads decimal digits and nothing else. Fails with EINVAL, or ERANGE above `most`. */
int text_to_number(const char *text, int64_t most, int64_t *number);

/* The length of the UTF-8 character that begins here, or 0 if these bytes are none. */
size_t text_character_length(const char *text);

/* Replaces control characters, so that a user's text cannot forge a line or drive a terminal. */
void text_make_printable(char *text);

/* Fills `out` with size - 1 random hexadecimal digits (at most 256). */
int text_random(char *out, size_t size);

uint64_t text_fnv1a(const char *data, size_t size);

/* Positive, and the same in every release: it is stored. */
int64_t text_hash(const char *data, size_t size);

struct size_text {
    char text[32];
};

/* "812 B", "1.5 GiB". */
struct size_text text_size(int64_t bytes);

/* "s" unless count is 1. */
const char *text_plural(int64_t count);

#endif
