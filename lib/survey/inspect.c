/* Judges files on disk, and remembers the verdicts of those that do not change. */
#include "survey/inspect.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "survey/formats.h"
#include "survey/listing.h"
#include "survey/name.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/text.h"

#define HOLE_LEAST 4096

struct verdict {
    char *path;
    uint64_t stamp;
    bool lasting; /* it holds for as long as the stamp does */
    int64_t read_anew_at;
    struct finding finding;
    struct table needs;
};

/* Not its ctime, which a further link changes: the file must not be opened again for that. */
static uint64_t stamp_of(const struct stat *status)
{
    const uint64_t parts[] = { status->st_ino, (uint64_t)status->st_size,
                               (uint64_t)files_stamp(status), status->st_mode };
    return text_fnv1a((const char *)parts, sizeof(parts));
}

int inspect_stat(struct inspector *inspector, const char *path, struct stat *status)
{
    if (inspector->questions-- > 0)
        fresh_file(AT_FDCWD, path);
    return stat(path, status);
}

void inspect_add(struct extent *extent, const struct stat *status)
{
    if (files_stamp(status) > extent->mtime_ns)
        extent->mtime_ns = files_stamp(status);
    finding_tally(&extent->bytes, S_ISREG(status->st_mode) ? status->st_size : 0);
    extent->has_holes |=
        S_ISREG(status->st_mode) && status->st_size - status->st_blocks * 512 >= HOLE_LEAST;
    extent->stamp += stamp_of(status);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(((const struct verdict *)a)->path, ((const struct verdict *)b)->path);
}

static void verdict_free(void *item)
{
    struct verdict *verdict = item;
    if (verdict) {
        table_clear(&verdict->needs);
        free(verdict->path);
    }
    free(verdict);
}

void inspect_turn(struct inspector *inspector)
{
    tdestroy(inspector->former, verdict_free);
    inspector->former = inspector->current;
    inspector->current = NULL;
    inspector->has_turned = true;
}

int64_t inspect_read_anew_at(const struct inspector *inspector, const char *path)
{
    const struct verdict key = { .path = (char *)path };
    struct verdict **found = tfind(&key, &inspector->former, compare_paths);
    return found && (*found)->read_anew_at ? (*found)->read_anew_at : NEVER;
}

/* This scan's record of the file: the last scan's if it had one, else a blank one. */
static struct verdict *verdict_for(struct inspector *inspector, const char *path)
{
    const struct verdict key = { .path = (char *)path };
    struct verdict **found = tfind(&key, &inspector->current, compare_paths);
    if (found)
        return *found;
    found = tfind(&key, &inspector->former, compare_paths);
    struct verdict *verdict = found ? *found : calloc(1, sizeof(*verdict));
    if (found)
        tdelete(&key, &inspector->former, compare_paths);
    else if (verdict)
        verdict->path = strdup(path);
    if (verdict && verdict->path && tsearch(verdict, &inspector->current, compare_paths))
        return verdict;
    verdict_free(verdict);
    return NULL;
}

static int unreadable(struct finding *finding, int error)
{
    *finding = (struct finding){ .layout = "unknown" };
    if (error == ENODATA || error == ENOENT)
        return finding_doubt(finding, "it changed while it was being read");
    return finding_doubt(finding, "it cannot be read (%s)", strerror(error));
}

/* Fails if the verdict is about this moment rather than about the file. */
static int read_open_file(int fd, struct verdict *verdict)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode))
        return unreadable(&verdict->finding, ENODATA);
    verdict->stamp = stamp_of(&status);
    /* Read-ahead would pull in the tensors that we seek past. */
    (void)posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
    struct source source;
    source_init(&source, fd, status.st_size);
    char name[NAME_MAX + 1];
    text_copy(name, sizeof(name), basename(verdict->path));
    name_cut_backup(name);
    formats_judge(&source, name, &verdict->finding, &verdict->needs);
    table_sort(&verdict->needs);
    if (source.error)
        return unreadable(&verdict->finding, source.error);
    if (fstat(fd, &status) < 0 || stamp_of(&status) != verdict->stamp)
        return unreadable(&verdict->finding, ENODATA);
    return 0;
}

static void read_file(struct verdict *verdict)
{
    verdict->finding = (struct finding){ 0 };
    table_clear(&verdict->needs);
    /* O_NONBLOCK: a FIFO that took the file's place must not hang us. */
    int fd = open(verdict->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    int result = fd < 0 ? unreadable(&verdict->finding, errno) : read_open_file(fd, verdict);
    files_close(fd);
    verdict->lasting = result == 0;
}

static const struct verdict *look(struct inspector *inspector, const char *path,
                                  const struct stat *status, struct finding *finding)
{
    struct verdict *verdict = verdict_for(inspector, path);
    if (!verdict) {
        unreadable(finding, ENOMEM);
        return NULL;
    }
    bool has_changed = verdict->stamp != stamp_of(status);
    if (has_changed && inspector->has_turned && !verdict->read_anew_at)
        verdict->read_anew_at = clock_wall_micros();
    if (has_changed || !verdict->lasting)
        read_file(verdict);
    *finding = verdict->finding;
    return verdict;
}

void inspect_merge(struct finding *whole, const char *name, const struct finding *part)
{
    char reason[REASON_MAX];
    if (text_starts_with(part->reason, "it "))
        text_format(reason, sizeof(reason), "%s %s", name, part->reason + strlen("it "));
    else
        text_format(reason, sizeof(reason), "%s: %s", name, part->reason);
    /* A file of an unknown format may be anything, unless its name promises one that we know. */
    bool strange = part->opaque && strcmp(part->layout, "unknown") == 0;
    bool doubtful = part->verdict == SURVEY_CANNOT_TELL && !part->opaque;
    if (part->verdict == SURVEY_TORN)
        finding_torn(whole, "%s", reason);
    else if (doubtful || (strange && listing_mark(basename(name))))
        finding_doubt(whole, "%s", reason);
    else if (strange && (text_ends_with(name, ".pt") || text_ends_with(name, ".pth")))
        finding_opaque(whole, reason);
    whole->weights |= part->weights;
    whole->optimizer |= part->optimizer;
    finding_tally(&whole->tensor_bytes, part->tensor_bytes);
}

static int find_needed(struct inspector *inspector, const char *index, const struct row *need,
                       char path[PATH_MAX], struct stat *status, struct finding *finding)
{
    if (need->text[0] == '/' || strstr(need->text, "../"))
        return finding_doubt(finding, "it names a file outside its folder");
    if (files_beside(path, index, need->text) < 0 || inspect_stat(inspector, path, status) < 0 ||
        !S_ISREG(status->st_mode))
        return finding_torn(finding, "it names %s, which is missing", need->text);
    if (status->st_size < need->value)
        return finding_torn(finding, "it names %s, which is cut short", need->text);
    return 0;
}

void inspect_file(struct inspector *inspector, const char *path, const struct stat *status,
                  struct finding *finding, struct extent *referred)
{
    const struct verdict *verdict = look(inspector, path, status, finding);
    for (size_t i = 0; verdict && i < verdict->needs.count; i++) {
        const struct row *need = &verdict->needs.rows[i];
        char shard[PATH_MAX];
        struct stat shard_status = { 0 };
        if (find_needed(inspector, path, need, shard, &shard_status, finding) < 0)
            continue;
        if (!referred || !formats_holds_tensors(need->text))
            continue;
        struct finding part;
        look(inspector, shard, &shard_status, &part);
        inspect_merge(finding, need->text, &part);
        inspect_add(referred, &shard_status);
        if (table_add(referred->files, need->text, 0) < 0)
            unreadable(finding, errno);
    }
}
