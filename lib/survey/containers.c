/* Judges tar and HDF5 files, which may hold anything. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "survey/formats.h"

#define BLOCK 512
#define MEMBERS_MAX 10000

/* Octal digits, or big-endian bytes if the first has its top bit set. */
static uint64_t tar_number(const unsigned char *field, size_t width)
{
    char digits[16] = "";
    if (field[0] & 0x80)
        return source_decode_big(field + width - 8, 8);
    memcpy(digits, field, width);
    return strtoull(digits, NULL, 8);
}

/* The checksum counts its own field as spaces. */
static bool tar_header_is_valid(const unsigned char header[BLOCK])
{
    uint64_t sum = 0;
    for (size_t i = 0; i < BLOCK; i++)
        sum += i >= 148 && i < 156 ? ' ' : header[i];
    return sum == tar_number(header + 148, 8);
}

/* A pax header gives the size of a member of 8 GiB or more, as the line "LENGTH size=BYTES". */
static uint64_t tar_extended_size(struct source *source, uint64_t start, uint64_t length)
{
    char text[4096] = "";
    if (source_peek(source, start, text, length < sizeof(text) ? length : sizeof(text) - 1) < 0)
        return 0;
    const char *size = strstr(text, " size=");
    return size ? strtoull(size + strlen(" size="), NULL, 10) : 0;
}

int containers_judge_tar(struct source *source, struct finding *finding)
{
    static const unsigned char end[2 * BLOCK];
    unsigned char header[2 * BLOCK];
    uint64_t at = 0;
    uint64_t extended = 0;
    finding->layout = "tar";
    finding->generic = true;
    for (int i = 0; i < MEMBERS_MAX; i++) {
        if (source_peek(source, at, header, sizeof(header)) < 0)
            return finding_torn(finding, "it is cut short (the tar has no end)");
        if (memcmp(header, end, sizeof(end)) == 0)
            return 0;
        if (!tar_header_is_valid(header))
            return finding_torn(finding, "a header of the tar is damaged");
        uint64_t size = extended ? extended : tar_number(header + 124, 12);
        if (size > (uint64_t)source->size)
            return finding_torn(finding, "it is cut short (the tar has no end)");
        extended = header[156] == 'x' ? tar_extended_size(source, at + BLOCK, size) : 0;
        finding->optimizer |= memmem(header, 100, "optim", strlen("optim")) != NULL;
        at += BLOCK + (size + BLOCK - 1) / BLOCK * BLOCK;
    }
    return finding_opaque(finding, "the tar has too many members to check");
}

/* The superblock has the file's length, and a flag that its writer clears on closing it. */
int containers_judge_hdf5(struct source *source, struct finding *finding)
{
    unsigned char block[64];
    finding->layout = "hdf5";
    finding->generic = true;
    if (source_peek(source, 0, block, sizeof(block)) < 0)
        return finding_torn(finding, "it is cut short inside its header");
    size_t version = block[8];
    size_t width = block[version < 2 ? 13 : 9];
    if (version > 3 || width > 8)
        return finding_opaque(finding, "its version of HDF5 is unknown");
    if (block[version < 2 ? 20 : 11] & 1)
        return finding_torn(finding, "its writer has not closed it");
    size_t addresses = version < 2 ? 24 + 4 * version : 12;
    uint64_t length = source_decode(block + addresses + 2 * width, width);
    if (length > (uint64_t)source->size)
        return finding_torn(finding, "it is cut short (it should have %" PRIu64 " bytes)", length);
    return 0;
}
