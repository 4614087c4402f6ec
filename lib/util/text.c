/* Bounded strings. */
#include "util/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((format(printf, 3, 0))) static int format_into(char *out, size_t size,
                                                             const char *format, va_list args)
{
    int length = vsnprintf(out, size, format, args);
    if (length >= 0 && (size_t)length < size)
        return 0;
    errno = ENAMETOOLONG;
    return -1;
}

int text_format(char *out, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int result = format_into(out, size, format, args);
    va_end(args);
    return result;
}

int text_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strlen(out);
    va_list args;
    va_start(args, format);
    int result = format_into(out + used, size - used, format, args);
    va_end(args);
    return result;
}

int text_copy(char *out, size_t size, const char *text)
{
    return text_format(out, size, "%s", text);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

const char *text_value_of(const char *setting, const char *name)
{
    size_t length = strlen(name);
    return strncmp(setting, name, length) == 0 && setting[length] == '=' ? setting + length + 1
                                                                         : NULL;
}

int text_to_number(const char *text, int64_t most, int64_t *number)
{
    if (!text || !*text || text[strspn(text, "0123456789")]) {
        errno = EINVAL;
        return -1;
    }
    unsigned long long value = strtoull(text, NULL, 10);
    if (value > INT64_MAX || (int64_t)value > most) {
        errno = ERANGE;
        return -1;
    }
    *number = (int64_t)value;
    return 0;
}

size_t text_character_length(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x80)
        return 1;
    if (at[0] < 0xc2 || at[0] > 0xf4)
        return 0;
    size_t length = 2 + (at[0] >= 0xe0) + (at[0] >= 0xf0);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    }
    bool overlong = (at[0] == 0xe0 && at[1] < 0xa0) || (at[0] == 0xf0 && at[1] < 0x90);
    bool no_character = (at[0] == 0xed && at[1] >= 0xa0) || (at[0] == 0xf4 && at[1] >= 0x90);
    return overlong || no_character ? 0 : length;
}

/* A byte that begins no character counts as Latin-1, as some terminals take it. */
static uint32_t code_point(const char *text, size_t length)
{
    uint32_t code = (unsigned char)*text & (length > 1 ? 0x7f >> length : 0xff);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (text[i] & 0x3f);
    return code;
}

static bool is_control(uint32_t code)
{
    return code < ' ' || (code >= 0x7f && code <= 0x9f);
}

static bool reorders_line(uint32_t code)
{
    return (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void text_make_printable(char *text)
{
    while (*text) {
        size_t length = text_character_length(text);
        length = length ? length : 1;
        uint32_t code = code_point(text, length);
        if (code == '\n' || code == '\t')
            *text = ' ';
        else if (is_control(code) || reorders_line(code))
            memset(text, '?', length);
        text += length;
    }
}

int text_random(char *out, size_t size)
{
    /* The system call, since the wrapper is newer than some containers' libc. */
    if (syscall(SYS_getrandom, out, size - 1, 0) != (long)size - 1)
        return -1;
    for (size_t i = 0; i < size - 1; i++)
        out[i] = "0123456789abcdef"[out[i] & 0xf];
    out[size - 1] = '\0';
    return 0;
}

struct size_text text_size(int64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    struct size_text shown;
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    text_format(shown.text, sizeof shown.text, "%.*f %s", unit > 0, size, units[unit]);
    return shown;
}

const char *text_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

uint64_t text_fnv1a(const char *data, size_t size)
{
    uint64_t sum = 0xcbf29ce484222325;
    for (size_t i = 0; i < size; i++)
        sum = (sum ^ (unsigned char)data[i]) * 0x100000001b3;
    return sum;
}

int64_t text_hash(const char *data, size_t size)
{
    uint64_t sum = text_fnv1a(data, size);
    return (int64_t)((sum ^ sum << 32) >> 1 | 1); /* its last bytes reach the high bits too */
}
