/* Reads and writes the folder's JSON files. */
#ifndef STORE_RECORD_H
#define STORE_RECORD_H

#include <json.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RECORD_VERSION 1

enum record_state {
    RECORD_FAILED = -1, /* errno says why; no verdict on the file */
    RECORD_MISSING,
    RECORD_DAMAGED,
    RECORD_GOOD,
    RECORD_NEWER, /* from a later release */
};

/* Sets `*record` if the file is good or newer, else to NULL. */
enum record_state record_read(int dir, const char *name, json_object **record);

/* An object that holds the version. The setters take NULL, and then record_write fails. */
json_object *record_new(void);

/* Keeps errno. Takes NULL. */
void record_free(json_object *record);

/* The text, on one line. It lasts as long as the record. */
const char *record_line(json_object *record);

/* Writes a new file and syncs it, though not its folder. */
int record_write(int dir, const char *name, json_object *record);

/* Replaces a file atomically and durably. For one writer at a time. */
int record_replace(int dir, const char *name, json_object *record);

/* The same without a sync, for what may be lost in a crash. Writers may race. */
int record_replace_lightly(int dir, const char *name, json_object *record);

/* A key that is missing or of another type gives NULL, `otherwise`, false or "". */
json_object *record_member(json_object *record, const char *key, json_type type);
int64_t record_number(json_object *record, const char *key, int64_t otherwise);
bool record_flag(json_object *record, const char *key);
void record_text(json_object *record, const char *key, char *text, size_t size);
bool record_has_text(json_object *record, const char *key, const char *expected);

void record_set_number(json_object *record, const char *key, int64_t number);
void record_set_flag(json_object *record, const char *key, bool flag);
void record_set_text(json_object *record, const char *key, const char *text);

/* The same for text that only people read, in which '%' stays as it is. */
void record_set_prose(json_object *record, const char *key, const char *text);

/* A key, and the member of a struct that holds its value. A table of them ends with { 0 }. */
struct record_field {
    const char *key;
    json_type type;
    size_t offset;
    size_t size;
    int64_t none; /* what a number reads as if it is missing or out of range */
    int64_t least;
    int64_t most;
};

#define RECORD_FIELD(kind, owner, member)                                                          \
    .type = (kind), .offset = offsetof(owner, member), .size = sizeof((owner *)0)->member

void record_get_fields(json_object *record, const struct record_field *fields, void *object);

/* With `sparse`, empty texts and numbers that are `none` are left out. */
void record_set_fields(json_object *record, const struct record_field *fields, const void *object,
                       bool sparse);

/* JSON holds only UTF-8, and file names are bytes: '%' and bytes that are not UTF-8 become %XX.
 * Both cut what does not fit. */
void record_escape(char *out, size_t size, const char *text);
void record_unescape(char *out, size_t size, const char *text);

#endif
