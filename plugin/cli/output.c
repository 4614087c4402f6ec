/* Spells values for people and for JSON. */
#include "cli/output.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/text.h"

#define NANOSECONDS_PER_SECOND 1000000000

struct cell output_utc(int64_t time_ns)
{
    struct cell cell = { "" };
    struct tm fields;
    time_t seconds = time_ns / NANOSECONDS_PER_SECOND;
    if (gmtime_r(&seconds, &fields))
        strftime(cell.text, sizeof(cell.text), "%Y-%m-%dT%H:%M:%SZ", &fields);
    return cell;
}

struct cell output_local(int64_t time_ns)
{
    struct cell cell = { "" };
    struct tm fields;
    time_t seconds = time_ns / NANOSECONDS_PER_SECOND;
    if (localtime_r(&seconds, &fields))
        strftime(cell.text, sizeof(cell.text), "%Y-%m-%d %H:%M:%S", &fields);
    return cell;
}

struct cell output_size(int64_t bytes)
{
    static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
    struct cell cell;
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        size /= 1024;
    text_format(cell.text, sizeof(cell.text), "%.*f %s", unit > 0, size, units[unit]);
    return cell;
}

static void mend_utf8(char *text)
{
    iconv_t decoder = iconv_open("WCHAR_T", "UTF-8");
    if ((intptr_t)decoder == -1)
        return;
    for (size_t left = strlen(text); left > 0;) {
        wchar_t decoded[64];
        char *out = (char *)decoded;
        size_t room = sizeof(decoded);
        iconv(decoder, &text, &left, &out, &room);
        if (room == sizeof(decoded))
            *text = '?';
    }
    iconv_close(decoder);
}

json_object *output_string(const char *text)
{
    char *copy = strdup(text);
    if (!copy)
        return NULL;
    mend_utf8(copy);
    json_object *string = json_object_new_string(copy);
    free(copy);
    return string;
}

void output_json(json_object *value)
{
    int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    puts(json_object_to_json_string_ext(value, style));
    json_object_put(value);
}
