/* A checkpoint's manifest. Runs as the job's user. */
#include "store/manifest.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

#include "store/base/tree.h"
#include "util/text.h"

void manifest_set_job(json_object *record, const struct store_job *job)
{
    record_set_text(record, "cluster", job->cluster);
    record_set_number(record, "job", job->id);
    record_set_number(record, "attempt", job->attempt);
    record_set_number(record, "stamp", job->stamp);
}

void manifest_get_job(json_object *record, struct store_job *job)
{
    record_text(record, "cluster", job->cluster, sizeof job->cluster);
    job->id = (uint32_t)record_number(record, "job", 0);
    job->attempt = (uint32_t)record_number(record, "attempt", 0);
    job->stamp = record_number(record, "stamp", 0);
}

bool manifest_same_job(const struct store_job *a, const struct store_job *b)
{
    return a->id == b->id && strcmp(a->cluster, b->cluster) == 0;
}

int manifest_add_file(void *list, const char *path, int64_t size)
{
    char key[3 * PATH_MAX + 4];
    record_escape(key, sizeof key, path);
    json_object *value = size < 0 ? NULL : json_object_new_int64(size);
    bool made = value || size < 0;
    if (list && made && json_object_object_add(list, key, value) == 0)
        return 0;
    json_object_put(value);
    errno = ENOMEM;
    return -1;
}

int manifest_write(int checkpoint, const struct manifest *manifest, json_object *list)
{
    json_object *record = record_new();
    /* Early, where the client library looks for it. */
    record_set_text(record, "save", manifest->save.text);
    record_set_number(record, "sequence", manifest->sequence);
    record_set_number(record, "step", manifest->step);
    record_set_number(record, "time_ms", manifest->time);
    record_set_text(record, "run_id", manifest->run_id);
    record_set_text(record, "token", manifest->token);
    manifest_set_job(record, &manifest->job);
    record_set_number(record, "ranks", manifest->ranks);
    record_set_flag(record, "keep", manifest->keep);
    record_set_number(record, "bytes", manifest->bytes);
    int result = -1;
    errno = ENOMEM;
    if (record && json_object_object_add(record, "files", json_object_get(list)) == 0)
        result = record_write(checkpoint, NAME_MANIFEST, record);
    record_free(record);
    return result;
}

static void unpack(json_object *record, struct manifest *manifest)
{
    json_object *list = record_member(record, "files", json_type_object);
    int64_t sequence = record_number(record, "sequence", 0);
    *manifest = (struct manifest){
        .sequence = sequence > 0 && sequence < SEQUENCE_MAX ? sequence : 0,
        .step = record_number(record, "step", -1),
        .keep = record_flag(record, "keep"),
        .time = record_number(record, "time_ms", 0),
        .ranks = (uint32_t)record_number(record, "ranks", 0),
        .files = list ? json_object_object_length(list) : 0,
        .bytes = record_number(record, "bytes", 0),
    };
    record_text(record, "save", manifest->save.text, sizeof manifest->save.text);
    record_text(record, "token", manifest->token, sizeof manifest->token);
    record_text(record, "run_id", manifest->run_id, sizeof manifest->run_id);
    manifest_get_job(record, &manifest->job);
}

enum record_state manifest_read(int checkpoint, struct manifest *manifest, json_object **record)
{
    json_object *read = NULL;
    enum record_state state = record_read(checkpoint, NAME_MANIFEST, &read);
    unpack(read, manifest);
    bool complete = manifest->sequence && manifest->step >= 0 && manifest->files;
    if (state == RECORD_GOOD && !complete)
        state = RECORD_DAMAGED;
    if (record)
        *record = state == RECORD_GOOD ? json_object_get(read) : NULL;
    record_free(read);
    return state;
}

/* A file may since have become a link to the same data, as archivers make them. */
static int check_file(int checkpoint, const char *key, json_object *size, char reason[REASON_SIZE])
{
    char path[PATH_MAX];
    struct stat status;
    record_unescape(path, sizeof path, key);
    if (tree_stat(checkpoint, path, &status, size ? 0 : AT_SYMLINK_NOFOLLOW) < 0) {
        int error = errno;
        text_format(reason, REASON_SIZE, "%.400s%s", key,
                    tree_is_absent(error) ? " is missing" : "");
        errno = error;
        return tree_is_absent(error) ? 0 : -1;
    }
    if (size && !S_ISREG(status.st_mode)) {
        text_format(reason, REASON_SIZE, "%.400s is no longer a file", key);
        return 0;
    }
    if (size && status.st_size != json_object_get_int64(size)) {
        text_format(reason, REASON_SIZE, "%.400s has %" PRId64 " byte%s, not %" PRId64, key,
                    (int64_t)status.st_size, text_plural(status.st_size),
                    json_object_get_int64(size));
        return 0;
    }
    return 1;
}

int manifest_check(int checkpoint, json_object *record, char reason[REASON_SIZE])
{
    json_object *list = record_member(record, "files", json_type_object);
    json_object_iter entry;
    json_object_object_foreachC(list, entry)
    {
        int matches = check_file(checkpoint, entry.key, entry.val, reason);
        if (matches <= 0)
            return matches;
    }
    return 1;
}
