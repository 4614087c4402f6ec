/* Reads and writes the folder's JSON files. Runs as the job's user. */
#include "store/record.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/base/tree.h"
#include "util/text.h"

#define LARGEST ((off_t)1 << 30)

/* json_object_from_fd() does not tell a failed read from a damaged file. */
static enum record_state parse(int fd, json_tokener *tokener, json_object **record)
{
    char chunk[16384];
    ssize_t got = 0;
    while ((got = read(fd, chunk, sizeof chunk)) > 0) {
        errno = 0;
        *record = json_tokener_parse_ex(tokener, chunk, (int)got);
        if (json_tokener_get_error(tokener) != json_tokener_continue)
            break;
    }
    if (got < 0 || (!*record && errno == ENOMEM))
        return RECORD_FAILED;
    int64_t version = record_number(*record, "version", 0);
    if (version >= RECORD_VERSION)
        return version == RECORD_VERSION ? RECORD_GOOD : RECORD_NEWER;
    json_object_put(*record);
    *record = NULL;
    return RECORD_DAMAGED;
}

enum record_state record_read(int dir, const char *name, json_object **record)
{
    *record = NULL;
    struct stat status;
    if (tree_stat(dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT ? RECORD_MISSING : RECORD_FAILED;
    if (!S_ISREG(status.st_mode) || status.st_size > LARGEST)
        return RECORD_DAMAGED;
    int fd = openat(dir, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT ? RECORD_MISSING : RECORD_FAILED;
    json_tokener *tokener = json_tokener_new();
    enum record_state state = tokener ? parse(fd, tokener, record) : RECORD_FAILED;
    int error = errno;
    if (tokener)
        json_tokener_free(tokener);
    close(fd);
    errno = error;
    return state;
}

json_object *record_new(void)
{
    json_object *record = json_object_new_object();
    record_set_number(record, "version", RECORD_VERSION);
    return record;
}

void record_free(json_object *record)
{
    int error = errno;
    json_object_put(record);
    errno = error;
}

static const char *to_text(json_object *record, int flags)
{
    errno = ENOMEM;
    if (!record)
        return NULL;
    return json_object_to_json_string_ext(record, flags | JSON_C_TO_STRING_NOSLASHESCAPE);
}

const char *record_line(json_object *record)
{
    return to_text(record, JSON_C_TO_STRING_PLAIN);
}

static int write_file(int dir, const char *name, json_object *record, bool durable)
{
    const char *text = to_text(record, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
    char *file = NULL;
    int size = text ? asprintf(&file, "%s\n", text) : -1;
    if (size < 0)
        return -1;
    int result = tree_write(dir, name, file, (size_t)size, durable);
    free(file);
    return result;
}

int record_write(int dir, const char *name, json_object *record)
{
    return write_file(dir, name, record, true);
}

int record_replace_lightly(int dir, const char *name, json_object *record)
{
    char draft[NAME_MAX + 1];
    if (text_format(draft, sizeof draft, "%s.%d.new", name, (int)getpid()) < 0 ||
        write_file(dir, draft, record, false) < 0)
        return -1;
    return tree_put_in_place(dir, draft, name);
}

int record_replace(int dir, const char *name, json_object *record)
{
    char draft[NAME_MAX + 1];
    if (text_format(draft, sizeof draft, "%s.new", name) < 0 ||
        record_write(dir, draft, record) < 0 || tree_rename(dir, draft, dir, name) < 0)
        return -1;
    return tree_sync(dir);
}

json_object *record_member(json_object *record, const char *key, json_type type)
{
    json_object *value = NULL;
    json_object_object_get_ex(record, key, &value);
    return json_object_is_type(value, type) ? value : NULL;
}

int64_t record_number(json_object *record, const char *key, int64_t otherwise)
{
    json_object *value = record_member(record, key, json_type_int);
    return value ? json_object_get_int64(value) : otherwise;
}

bool record_flag(json_object *record, const char *key)
{
    return json_object_get_boolean(record_member(record, key, json_type_boolean));
}

void record_text(json_object *record, const char *key, char *text, size_t size)
{
    json_object *value = record_member(record, key, json_type_string);
    record_unescape(text, size, value ? json_object_get_string(value) : "");
}

bool record_has_text(json_object *record, const char *key, const char *expected)
{
    char text[PATH_MAX];
    record_text(record, key, text, sizeof text);
    return !strcmp(text, expected);
}

static void set(json_object *record, const char *key, json_object *value)
{
    if (!record || json_object_object_add(record, key, value) < 0)
        json_object_put(value);
}

void record_set_number(json_object *record, const char *key, int64_t number)
{
    set(record, key, json_object_new_int64(number));
}

void record_set_flag(json_object *record, const char *key, bool flag)
{
    set(record, key, json_object_new_boolean(flag));
}

static void escape(char *out, size_t size, const char *text, bool percent_too)
{
    size_t used = 0;
    while (*text && used + 4 < size) {
        size_t length = text_character_length(text);
        if (length == 0 || (percent_too && *text == '%')) {
            text_format(out + used, size - used, "%%%02X", (unsigned char)*text++);
            used += 3;
        } else {
            memcpy(out + used, text, length);
            used += length;
            text += length;
        }
    }
    out[used] = '\0';
}

void record_escape(char *out, size_t size, const char *text)
{
    escape(out, size, text, true);
}

void record_unescape(char *out, size_t size, const char *text)
{
    size_t used = 0;
    while (*text && used + 1 < size) {
        if (text[0] == '%' && isxdigit((unsigned char)text[1]) &&
            isxdigit((unsigned char)text[2])) {
            out[used++] = (char)strtol((char[]){ text[1], text[2], '\0' }, NULL, 16);
            text += 3;
        } else {
            out[used++] = *text++;
        }
    }
    out[used] = '\0';
}

static void set_escaped(json_object *record, const char *key, const char *text, bool percent_too)
{
    size_t size = 3 * strlen(text) + 5;
    char *escaped = malloc(size);
    if (escaped)
        escape(escaped, size, text, percent_too);
    set(record, key, escaped ? json_object_new_string(escaped) : NULL);
    free(escaped);
}

void record_set_text(json_object *record, const char *key, const char *text)
{
    set_escaped(record, key, text, true);
}

void record_set_prose(json_object *record, const char *key, const char *text)
{
    set_escaped(record, key, text, false);
}

void record_get_fields(json_object *record, const struct record_field *fields, void *object)
{
    for (const struct record_field *field = fields; field->key; field++) {
        void *value = (char *)object + field->offset;
        int64_t number = record_number(record, field->key, field->none);
        if (field->type == json_type_boolean)
            *(bool *)value = record_flag(record, field->key);
        else if (field->type == json_type_string)
            record_text(record, field->key, value, field->size);
        else
            *(int64_t *)value =
                number < field->least || number > field->most ? field->none : number;
    }
}

void record_set_fields(json_object *record, const struct record_field *fields, const void *object,
                       bool sparse)
{
    for (const struct record_field *field = fields; field->key; field++) {
        const void *value = (const char *)object + field->offset;
        if (field->type == json_type_boolean)
            record_set_flag(record, field->key, *(const bool *)value);
        if (field->type == json_type_string && (!sparse || *(const char *)value))
            record_set_text(record, field->key, value);
        if (field->type == json_type_int && (!sparse || *(const int64_t *)value != field->none))
            record_set_number(record, field->key, *(const int64_t *)value);
    }
}
