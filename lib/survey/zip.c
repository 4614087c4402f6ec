/* Reads the directory of a zip file. Offsets are those of PKWARE's APPNOTE, section 4.3. */
#include "survey/zip.h"

#include <string.h>
#include <sys/param.h>

#define ENTRIES_MAX 2000000
#define DIRECTORY_MAX (256 << 20)
#define NAME_LONGEST 1024

#define LOCAL_SIZE 30
#define CENTRAL_SIZE 46
#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define COMMENT_MAX 65535

struct directory {
    uint64_t entries;
    uint64_t size;
    uint64_t offset;
    uint64_t limit; /* where the end records begin */
};

static bool signed_as(const unsigned char *record, const char *signature)
{
    return memcmp(record, signature, strlen(signature)) == 0;
}

/* The end record is followed by its comment and by nothing else. */
static int find_end(struct source *source, size_t longest_comment, struct directory *directory)
{
    unsigned char tail[END_SIZE + COMMENT_MAX];
    size_t reach = MIN(END_SIZE + longest_comment, (uint64_t)source->size);
    uint64_t start = (uint64_t)source->size - reach;
    if (source_peek(source, start, tail, reach) < 0)
        return -1;
    for (size_t comment = 0; END_SIZE + comment <= reach; comment++) {
        const unsigned char *end = tail + reach - END_SIZE - comment;
        if (!signed_as(end, "PK\5\6") || source_decode(end + 20, 2) != comment)
            continue;
        *directory =
            (struct directory){ source_decode(end + 10, 2), source_decode(end + 12, 4),
                                source_decode(end + 16, 4), start + (uint64_t)(end - tail) };
        return 0;
    }
    return -1;
}

static int read_end64(struct source *source, struct directory *directory)
{
    unsigned char locator[LOCATOR_SIZE];
    unsigned char end[END64_SIZE];
    if (source_peek(source, directory->limit - LOCATOR_SIZE, locator, sizeof(locator)) < 0 ||
        !signed_as(locator, "PK\6\7"))
        return 0;
    uint64_t start = source_decode(locator + 8, 8);
    if (source_peek(source, start, end, sizeof(end)) < 0 || !signed_as(end, "PK\6\6"))
        return -1;
    *directory = (struct directory){ source_decode(end + 32, 8), source_decode(end + 40, 8),
                                     source_decode(end + 48, 8), start };
    return 0;
}

/* Those of the size, the stored size and the offset that overflowed are in an extra field. */
static int read_extras(struct source *source, uint64_t length, uint64_t fields[3])
{
    int64_t end = source->at + (int64_t)length;
    while (end - source->at >= 4) {
        uint64_t id = 0;
        uint64_t size = 0;
        if (source_number(source, 2, &id) < 0 || source_number(source, 2, &size) < 0 ||
            (int64_t)size > end - source->at)
            return -1;
        for (size_t i = 0; id == 1 && i < 3 && size >= 8; i++) {
            if (fields[i] != UINT32_MAX)
                continue;
            if (source_number(source, 8, &fields[i]) < 0)
                return -1;
            size -= 8;
        }
        if (source_skip(source, size) < 0)
            return -1;
    }
    return source_skip(source, (uint64_t)(end - source->at));
}

static int read_entry(struct source *source, char name[NAME_LONGEST], struct zip_entry *entry)
{
    unsigned char record[CENTRAL_SIZE];
    if (source_read(source, record, sizeof(record)) < 0 || !signed_as(record, "PK\1\2"))
        return -1;
    uint64_t length = source_decode(record + 28, 2);
    size_t kept = length < NAME_LONGEST ? length : NAME_LONGEST - 1;
    uint64_t fields[3] = { source_decode(record + 24, 4), source_decode(record + 20, 4),
                           source_decode(record + 42, 4) };
    if (source_read(source, name, kept) < 0 || source_skip(source, length - kept) < 0 ||
        read_extras(source, source_decode(record + 30, 2), fields) < 0)
        return -1;
    name[kept] = '\0';
    *entry = (struct zip_entry){ fields[2], fields[1], source_decode(record + 10, 2) != 0 };
    return source_skip(source, source_decode(record + 32, 2));
}

static bool lies_before(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

int zip_list(struct source *source, zip_visitor *visit, void *context, struct finding *finding)
{
    struct directory directory;
    if (find_end(source, 0, &directory) < 0 && find_end(source, COMMENT_MAX, &directory) < 0)
        return finding_torn(finding, "it is cut short (the zip has no end record)");
    if (read_end64(source, &directory) < 0 ||
        !lies_before(directory.offset, directory.size, directory.limit) ||
        source_window(source, directory.offset, directory.size) < 0)
        return finding_torn(finding, "the zip's end records are damaged");
    if (directory.entries > ENTRIES_MAX || directory.size > DIRECTORY_MAX)
        return finding_opaque(finding, "the zip has too many entries to check");
    if (directory.entries == 0)
        return finding_torn(finding, "the zip is empty");

    for (uint64_t i = 0; i < directory.entries; i++) {
        char name[NAME_LONGEST];
        struct zip_entry entry;
        if (read_entry(source, name, &entry) < 0 ||
            !lies_before(entry.offset, entry.size, directory.offset))
            return finding_torn(finding, "the zip's directory is damaged");
        if (visit(context, name, &entry) < 0)
            return finding_opaque(finding, "the zip has too many entries to check");
    }
    return 0;
}

int zip_enter(struct source *source, const struct zip_entry *entry, struct finding *finding)
{
    unsigned char header[LOCAL_SIZE];
    if (source_peek(source, entry->offset, header, sizeof(header)) == 0 &&
        signed_as(header, "PK\3\4")) {
        uint64_t length =
            LOCAL_SIZE + source_decode(header + 26, 2) + source_decode(header + 28, 2);
        if (source_window(source, entry->offset + length, entry->size) == 0)
            return 0;
    }
    return finding_torn(finding, "an entry of the zip is damaged");
}
