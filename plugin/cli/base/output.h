/* Spells values for people and for JSON. */
#ifndef CLI_BASE_OUTPUT_H
#define CLI_BASE_OUTPUT_H

#include <json.h>

#include "util/clock.h"

/* A short text that is returned by value. */
struct cell {
    char text[128];
};

struct cell cell_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* "2031-05-04T09:30:00Z", and "2031-05-04 11:30:00" in the local zone. */
struct cell output_utc(msec_t time);
struct cell output_local(msec_t time);

/* Any byte that is not UTF-8 becomes '?'. */
void output_mend_utf8(char *text);

/* Mended, since JSON must be UTF-8. */
json_object *output_string(const char *text);

/* These two give null for what is not known: an empty text, or a negative count. */
json_object *output_text(const char *text);
json_object *output_count(int64_t count);

json_object *output_object(void);
json_object *output_array(void);

/* Adds `value` to an object, or with no key to an array, and returns it. */
json_object *output_put(json_object *parent, const char *key, json_object *value);

/* Prints the value and releases it. NULL prints null. */
void output_json(json_object *value);
void output_json_line(json_object *value);

/* Prints one line, with no control character in it. */
void output_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
