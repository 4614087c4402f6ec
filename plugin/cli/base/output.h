/* Spells values for people and for JSON. */
#ifndef CLI_BASE_OUTPUT_H
#define CLI_BASE_OUTPUT_H

#include <json.h>
#include <stdint.h>

#define NANOSECONDS_PER_MSEC 1000000

struct cell {
    char text[32];
};

/* "2031-05-04T09:30:00Z", and "2031-05-04 11:30:00" in the local zone. */
struct cell output_utc(int64_t time_ns);
struct cell output_local(int64_t time_ns);

/* JSON must be UTF-8, so any other byte becomes '?'. */
json_object *output_string(const char *text);

/* Prints the value and releases it. NULL prints null. */
void output_json(json_object *value);
void output_json_line(json_object *value);

/* Prints one line, with no control character in it. */
void output_line(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
