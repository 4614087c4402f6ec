/* The messages between ranks, agents and the coordinator, and their form on the wire. */
#include "protocol/message.h"

#include <endian.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/text.h"

/* Little-endian. */
struct header {
    uint16_t version;
    uint16_t type;
    uint32_t length;
    uint32_t slot;
    uint32_t id;
    uint64_t step;
    uint64_t a;
    uint64_t b;
};

_Static_assert(sizeof(struct header) == MESSAGE_HEADER, "the wire format is public");

void message_add(struct message *message, struct fields *room, const char *format, ...)
{
    if (message->length >= sizeof room->data)
        return;
    char *field = room->data + message->length;
    va_list args;
    va_start(args, format);
    vsnprintf(field, sizeof room->data - message->length, format, args);
    va_end(args);
    message->text = room->data;
    message->length += (uint32_t)strlen(field) + 1;
}

void message_set_text(struct message *message, const char *text)
{
    size_t length = strlen(text) + 1;
    message->text = text;
    message->length = length <= MESSAGE_TEXT_MAX ? (uint32_t)length : 0;
}

const char *message_field(const struct message *message, unsigned index)
{
    size_t at = 0;
    for (; index > 0 && at < message->length; index--)
        at += strlen(message->text + at) + 1;
    return at < message->length ? message->text + at : "";
}

int64_t message_number(const struct message *message, unsigned index)
{
    int64_t number;
    return text_to_number(message_field(message, index), INT64_MAX, &number) < 0 ? 0 : number;
}

size_t message_encode(const struct message *message, void *out)
{
    struct header header = {
        .version = htole16(MESSAGE_VERSION),
        .type = htole16(message->type),
        .length = htole32(message->length),
        .slot = htole32(message->slot),
        .id = htole32(message->id),
        .step = htole64((uint64_t)message->step),
        .a = htole64((uint64_t)message->a),
        .b = htole64((uint64_t)message->b),
    };
    memcpy(out, &header, sizeof header);
    if (message->length)
        memcpy((char *)out + sizeof header, message->text, message->length);
    return sizeof header + message->length;
}

static ssize_t malformed(void)
{
    errno = EPROTO;
    return -1;
}

ssize_t message_decode(struct message *message, const void *data, size_t size)
{
    struct header header;
    if (size < sizeof header)
        return 0;
    memcpy(&header, data, sizeof header);
    *message = (struct message){
        .type = le16toh(header.type),
        .slot = le32toh(header.slot),
        .id = le32toh(header.id),
        .step = (int64_t)le64toh(header.step),
        .a = (int64_t)le64toh(header.a),
        .b = (int64_t)le64toh(header.b),
        .text = (const char *)data + sizeof header,
        .length = le32toh(header.length),
    };
    if (le16toh(header.version) != MESSAGE_VERSION || message->length > MESSAGE_TEXT_MAX)
        return malformed();
    if (size < sizeof header + message->length)
        return 0;
    if (message->length && message->text[message->length - 1])
        return malformed();
    return (ssize_t)(sizeof header + message->length);
}

const char *reason_name(int64_t reason)
{
    static const char *const names[] = {
        [REASON_INTERVAL] = "interval", [REASON_TIMEOUT] = "timeout", [REASON_PREEMPT] = "preempt",
        [REASON_REQUEUE] = "requeue",   [REASON_SIGNAL] = "signal",   [REASON_FAILURE] = "failure",
        [REASON_HANG] = "hang",
    };
    return reason >= 0 && reason < (int64_t)COUNT_OF(names) ? names[reason] : "other";
}
