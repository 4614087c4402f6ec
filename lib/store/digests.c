/* The digests of a checkpoint's files. Runs as the user.
 *
 * A file has one for each piece, so that work which is cut short counts as far as it got, even in a
 * checkpoint of one huge file. */
#include "store/digests.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "store/base/folder.h"
#include "store/base/tree.h"
#include "store/manifest.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define ALGORITHM "xxh3-64"
#define PIECE ((int64_t)64 << 20)
#define CHUNK ((int64_t)1 << 20)
#define DIGITS 16

struct pass {
    int checkpoint;
    json_object *record;
    json_object *digests; /* by file, within the record; NULL if it has none of our kind */
    XXH3_state_t *hash;
    char *chunk;
    struct digests_tally *tally;
    bool (*pause)(void);
    msec_t until;
    char reason[REASON_SIZE];
    bool added;
};

struct file {
    const char *key;
    int64_t size;
    const char *digests;
    int64_t pieces; /* that have one */
};

/* Returns 1, or 0 if there is no manifest to go by, or -1. */
static int pass_open(struct pass *pass, const char *checkpoint)
{
    struct manifest manifest;
    char algorithm[32];
    *pass->tally = (struct digests_tally){ 0 };
    fresh_name(AT_FDCWD, checkpoint);
    pass->checkpoint = open(checkpoint, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (pass->checkpoint < 0 ||
        manifest_read(pass->checkpoint, &manifest, &pass->record) == RECORD_FAILED)
        return -1;
    json_object *all = record_member(pass->record, "digests", json_type_object);
    record_text(all, "algorithm", algorithm, sizeof algorithm);
    if (strcmp(algorithm, ALGORITHM) == 0 && record_number(all, "piece_bytes", 0) == PIECE)
        pass->digests = record_member(all, "files", json_type_object);
    pass->hash = XXH3_createState();
    pass->chunk = malloc(CHUNK);
    return pass->hash && pass->chunk ? pass->record != NULL : -1;
}

static void pass_close(struct pass *pass)
{
    int error = errno;
    files_close(pass->checkpoint);
    json_object_put(pass->record);
    XXH3_freeState(pass->hash);
    free(pass->chunk);
    errno = error;
}

static int64_t pieces_in(int64_t size)
{
    return size / PIECE + (size % PIECE > 0);
}

static int64_t bytes_before(const struct file *file, int64_t piece)
{
    return piece < pieces_in(file->size) ? piece * PIECE : file->size;
}

/* Calls `visit` on each file that has contents, while it returns 1. */
static int each_file(struct pass *pass, int (*visit)(struct pass *, const struct file *))
{
    json_object *list = record_member(pass->record, "files", json_type_object);
    json_object_iter entry;
    json_object_object_foreachC(list, entry)
    {
        struct file file = { .key = entry.key, .size = json_object_get_int64(entry.val) };
        json_object *digests = record_member(pass->digests, file.key, json_type_string);
        file.digests = digests ? json_object_get_string(digests) : "";
        file.pieces = (int64_t)strlen(file.digests) / DIGITS;
        if (file.pieces > pieces_in(file.size))
            file.pieces = pieces_in(file.size);
        int result = file.size > 0 ? visit(pass, &file) : 1;
        if (result != 1)
            return result;
    }
    return 1;
}

static int open_file(struct pass *pass, const struct file *file)
{
    char path[PATH_MAX];
    record_unescape(path, sizeof path, file->key);
    text_format(pass->reason, sizeof pass->reason, "%.400s", file->key);
    return openat(pass->checkpoint, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

/* Returns 1, or 0 if the file ends early, or -1. */
static int digest_piece(struct pass *pass, int fd, const struct file *file, int64_t piece,
                        char digits[DIGITS + 1])
{
    XXH3_64bits_reset(pass->hash);
    for (int64_t at = piece * PIECE, end = bytes_before(file, piece + 1); at < end;) {
        ssize_t got = pread(fd, pass->chunk, (size_t)(end - at < CHUNK ? end - at : CHUNK), at);
        if (got <= 0)
            return (int)got;
        XXH3_64bits_update(pass->hash, pass->chunk, (size_t)got);
        at += got;
    }
    text_format(digits, DIGITS + 1, "%016" PRIx64, (uint64_t)XXH3_64bits_digest(pass->hash));
    return 1;
}

static void count(struct pass *pass, const struct file *file, int64_t pieces)
{
    if (__builtin_add_overflow(pass->tally->total, file->size, &pass->tally->total))
        pass->tally->total = INT64_MAX;
    pass->tally->covered += bytes_before(file, pieces);
}

static int check_pieces(struct pass *pass, int fd, const struct file *file)
{
    char digits[DIGITS + 1];
    for (int64_t piece = 0; piece < file->pieces && clock_now() < pass->until; piece++) {
        int whole = digest_piece(pass, fd, file, piece, digits);
        if (whole < 0)
            return -1;
        if (!whole || strncmp(digits, file->digests + piece * DIGITS, DIGITS) != 0) {
            text_append(pass->reason, sizeof pass->reason,
                        " has changed since the commit: it does not match its digest");
            return 0;
        }
        pass->tally->checked += bytes_before(file, piece + 1) - bytes_before(file, piece);
    }
    return 1;
}

static int check_file(struct pass *pass, const struct file *file)
{
    count(pass, file, file->pieces);
    if (file->pieces == 0 || clock_now() >= pass->until)
        return 1;
    int fd = open_file(pass, file);
    int result = fd < 0 ? -1 : check_pieces(pass, fd, file);
    files_close(fd);
    return result;
}

int digests_check(const char *checkpoint, msec_t until, struct digests_tally *tally,
                  char reason[REASON_SIZE])
{
    struct pass pass = { .tally = tally, .until = until };
    int listed = pass_open(&pass, checkpoint);
    int result = listed > 0 ? each_file(&pass, check_file) : listed < 0 ? -1 : 1;
    pass_close(&pass);
    text_copy(reason, REASON_SIZE, result == 1 ? "" : pass.reason);
    return result;
}

/* Fills `digits` from the first piece that has none. Returns how many have one then, or -1. */
static int64_t digest_rest(struct pass *pass, const struct file *file, char *digits)
{
    int fd = open_file(pass, file);
    if (fd < 0)
        return tree_is_absent(errno) ? file->pieces : -1;
    int64_t piece = file->pieces;
    int whole = 1;
    while (piece < pieces_in(file->size) && !pass->pause() &&
           (whole = digest_piece(pass, fd, file, piece, digits + piece * DIGITS)) > 0)
        piece++;
    files_close(fd);
    return whole < 0 ? -1 : piece;
}

static int record_file(struct pass *pass, const struct file *file)
{
    if (file->pieces == pieces_in(file->size) || pass->pause()) {
        count(pass, file, file->pieces);
        return 1;
    }
    char *digits = calloc((size_t)pieces_in(file->size) + 1, DIGITS);
    if (!digits)
        return -1;
    memcpy(digits, file->digests, (size_t)file->pieces * DIGITS);
    int64_t pieces = digest_rest(pass, file, digits);
    if (pieces > file->pieces) {
        json_object_object_add(pass->digests, file->key, json_object_new_string(digits));
        pass->added = true;
    }
    free(digits);
    count(pass, file, pieces < 0 ? 0 : pieces);
    return pieces < 0 ? -1 : 1;
}

static int begin_digests(struct pass *pass)
{
    json_object *all = json_object_new_object();
    record_set_text(all, "algorithm", ALGORITHM);
    record_set_number(all, "piece_bytes", PIECE);
    if (all)
        json_object_object_add(all, "files", json_object_new_object());
    pass->digests = record_member(all, "files", json_type_object);
    json_object_object_add(pass->record, "digests", all);
    errno = ENOMEM;
    return pass->digests ? 0 : -1;
}

/* The draft is not made in the checkpoint, which the program may be copying. A manifest that has
 * been deleted meanwhile stays so. */
static int replace_manifest(const struct pass *pass, const char *dir)
{
    struct fault ignored;
    struct name draft = name_unique("manifest");
    int saving = folder_open_part(dir, PART_SAVING, false, &ignored);
    if (saving < 0)
        return -1;
    bool replaced = record_write(saving, draft.text, pass->record) == 0 &&
                    tree_has(pass->checkpoint, NAME_MANIFEST) &&
                    tree_rename(saving, draft.text, pass->checkpoint, NAME_MANIFEST) == 0;
    if (!replaced)
        tree_unlink(saving, draft.text);
    files_close(saving);
    return replaced ? tree_sync(pass->checkpoint) : -1;
}

int digests_record(const char *dir, const char *checkpoint, bool (*pause)(void),
                   struct digests_tally *tally, struct fault *fault)
{
    struct pass pass = { .tally = tally, .pause = pause };
    int result = pass_open(&pass, checkpoint);
    if (result > 0 && !pass.digests && begin_digests(&pass) < 0)
        result = -1;
    if (result > 0)
        result = each_file(&pass, record_file);
    if (result > 0 && pass.added)
        result = replace_manifest(&pass, dir);
    pass_close(&pass);
    int error = errno;
    char manifest[PATH_MAX];
    files_join(manifest, checkpoint, NAME_MANIFEST);
    if (!tree_has(AT_FDCWD, manifest) && tree_is_absent(errno)) {
        *tally = (struct digests_tally){ 0 };
        return 0;
    }
    errno = error;
    return result < 0 ? folder_fault(fault, "cannot record the digests of %s", checkpoint) : 0;
}
