/* Reads parts of a file within bounds. */
#include "survey/source.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

void source_init(struct source *source, int fd, int64_t size)
{
    *source = (struct source){ .fd = fd, .size = size, .end = size };
}

static bool in_file(const struct source *source, uint64_t start, uint64_t length)
{
    return start <= (uint64_t)source->size && length <= (uint64_t)source->size - start;
}

int source_window(struct source *source, uint64_t start, uint64_t length)
{
    if (!in_file(source, start, length))
        return -1;
    source->at = (int64_t)start;
    source->end = (int64_t)(start + length);
    return 0;
}

int source_peek(struct source *source, uint64_t start, void *out, size_t size)
{
    if (!in_file(source, start, size))
        return -1;
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(source->fd, (char *)out + done, size - done, (off_t)(start + done));
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0) {
            source->error = got < 0 ? errno : ENODATA;
            return -1;
        }
        done += (size_t)got;
    }
    return 0;
}

int source_read(struct source *source, void *out, size_t size)
{
    int64_t start = source->at;
    if (size > sizeof(source->buffer) || source_skip(source, size) < 0)
        return -1;
    if (start < source->buffer_start || source->at > source->buffer_end) {
        int64_t length = MIN(source->end - start, (int64_t)sizeof(source->buffer));
        source->buffer_start = source->buffer_end = start;
        if (source_peek(source, (uint64_t)start, source->buffer, (size_t)length) < 0)
            return -1;
        source->buffer_end += length;
    }
    memcpy(out, source->buffer + (start - source->buffer_start), size);
    return 0;
}

int source_skip(struct source *source, uint64_t size)
{
    if (size > (uint64_t)(source->end - source->at))
        return -1;
    source->at += (int64_t)size;
    return 0;
}

uint64_t source_decode(const unsigned char *bytes, size_t width)
{
    uint64_t number = 0;
    while (width-- > 0)
        number = number << 8 | bytes[width];
    return number;
}

uint64_t source_decode_big(const unsigned char *bytes, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++)
        number = number << 8 | bytes[i];
    return number;
}

int source_number(struct source *source, size_t width, uint64_t *number)
{
    unsigned char bytes[8] = { 0 };
    if (source_read(source, bytes, width) < 0)
        return -1;
    *number = source_decode(bytes, width);
    return 0;
}
