/* Spells values for people and for JSON. */
#include "cli/base/output.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cli/base/vector.h"
#include "util/text.h"

struct cell cell_of(const char *format, ...)
{
    struct cell cell;
    va_list args;
    va_start(args, format);
    vsnprintf(cell.text, sizeof cell.text, format, args);
    va_end(args);
    return cell;
}

struct cell output_utc(msec_t time)
{
    struct cell cell = { "" };
    struct tm fields;
    if (gmtime_r(&(time_t){ time / SECOND }, &fields))
        strftime(cell.text, sizeof cell.text, "%Y-%m-%dT%H:%M:%SZ", &fields);
    return cell;
}

struct cell output_local(msec_t time)
{
    struct cell cell = { "" };
    struct tm fields;
    if (localtime_r(&(time_t){ time / SECOND }, &fields))
        strftime(cell.text, sizeof cell.text, "%Y-%m-%d %H:%M:%S", &fields);
    return cell;
}

void output_mend_utf8(char *text)
{
    while (*text) {
        size_t length = text_character_length(text);
        if (length == 0)
            *text++ = '?';
        text += length;
    }
}

json_object *output_string(const char *text)
{
    char *copy = vector_need(strdup(text));
    output_mend_utf8(copy);
    json_object *string = vector_need(json_object_new_string(copy));
    free(copy);
    return string;
}

json_object *output_text(const char *text)
{
    return *text ? output_string(text) : NULL;
}

json_object *output_count(int64_t count)
{
    return count < 0 ? NULL : vector_need(json_object_new_int64(count));
}

json_object *output_object(void)
{
    return vector_need(json_object_new_object());
}

json_object *output_array(void)
{
    return vector_need(json_object_new_array());
}

json_object *output_put(json_object *parent, const char *key, json_object *value)
{
    int result =
        key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value);
    if (result < 0)
        vector_need(NULL);
    return value;
}

/* json-c leaves DEL and the C1 controls as they are, and a terminal may obey them. */
static void print_json(json_object *value, int style)
{
    const char *text =
        json_object_to_json_string_ext(value, style | JSON_C_TO_STRING_NOSLASHESCAPE);
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++) {
        bool c1 = *at == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;
        if (c1 || *at == 0x7f)
            printf("\\u%04x", *(at += c1));
        else
            putchar(*at);
    }
    putchar('\n');
    json_object_put(value);
}

void output_json(json_object *value)
{
    print_json(value, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

void output_json_line(json_object *value)
{
    print_json(value, JSON_C_TO_STRING_PLAIN);
}

void output_line(const char *format, ...)
{
    char line[2 * PATH_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    text_make_printable(line);
    puts(line);
}
