/* Bounded strings. */
#include "util/text.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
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

int text_to_number(const char *text, int64_t most, int64_t *number)
{
    if (!text || !*text || text[strspn(text, "0123456789")]) {
        errno = EINVAL;
        return -1;
    }
    int64_t value = 0;
    for (; *text; text++) {
        if (__builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value) || value > most) {
            errno = ERANGE;
            return -1;
        }
    }
    *number = value;
    return 0;
}

/* U+202A to U+202E and U+2066 to U+2069, which would reorder the rest of the line. */
static bool turns_text(const unsigned char *at)
{
    return at[0] == 0xe2 && ((at[1] == 0x80 && at[2] >= 0xaa && at[2] <= 0xae) ||
                             (at[1] == 0x81 && at[2] >= 0xa6 && at[2] <= 0xa9));
}

/* How many bytes follow in the UTF-8 character that begins here; 0 if none does. */
static size_t tail_length(const unsigned char *at)
{
    size_t length = *at > 0xf4 ? 0 : *at >= 0xf0 ? 3 : *at >= 0xe0 ? 2 : *at >= 0xc2;
    for (size_t i = 1; i <= length; i++)
        if ((at[i] & 0xc0) != 0x80)
            return 0;
    return length;
}

void text_make_printable(char *text)
{
    for (unsigned char *at = (unsigned char *)text; *at; at++) {
        if (*at == '\n' || *at == '\t')
            *at = ' ';
        else if (*at < ' ' || (*at >= 0x7f && *at <= 0x9f))
            *at = '?';
        else if (*at == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f) /* C1 controls in UTF-8 */
            at[0] = at[1] = '?';
        else if (turns_text(at))
            at[0] = at[1] = at[2] = '?';
        else
            at += tail_length(at);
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
