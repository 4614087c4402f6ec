/* Reads parts of a file within bounds. It never maps the file, which may shrink under us. */
#ifndef SURVEY_SOURCE_H
#define SURVEY_SOURCE_H

#include <stddef.h>
#include <stdint.h>

struct source {
    int fd;
    int64_t size;
    int64_t at;  /* the next byte */
    int64_t end; /* reads stop here */
    int error;   /* errno of a read that failed, else 0 */
    int64_t buffer_start;
    int64_t buffer_end;
    unsigned char buffer[8192];
};

void source_init(struct source *source, int fd, int64_t size);

/* These fail if the bytes lie out of bounds or cannot be read. A read must fit the buffer. */
int source_window(struct source *source, uint64_t start, uint64_t length);
int source_read(struct source *source, void *out, size_t size);
int source_skip(struct source *source, uint64_t size);

/* An unsigned little-endian number of up to 8 bytes. */
int source_number(struct source *source, size_t width, uint64_t *number);
uint64_t source_decode(const unsigned char *bytes, size_t width);
uint64_t source_decode_big(const unsigned char *bytes, size_t width); /* big-endian */

/* Reads just these bytes, from anywhere in the file, and does not move. */
int source_peek(struct source *source, uint64_t start, void *out, size_t size);

#endif
