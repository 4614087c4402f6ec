/* Writes and reads what an attempt was started from. Runs as the job's user. */
#include "store/origin.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/base/names.h"
#include "store/base/tree.h"
#include "store/private.h"
#include "store/record.h"
#include "util/text.h"

#define TEXT(member) RECORD_FIELD(json_type_string, struct origin, member)
#define NUMBER(member, missing)                                                                    \
    RECORD_FIELD(json_type_int, struct origin, member), .none = (missing), .most = INT64_MAX

static const struct record_field fields[] = {
    { "job", NUMBER(job, -1) },
    { "attempt", NUMBER(attempt, -1) },
    { "cluster", TEXT(cluster) },
    { "dir", TEXT(dir) },
    { "work_dir", TEXT(work_dir) },
    { "pattern", TEXT(pattern) },
    { "from", TEXT(from) },
    { "array_task", NUMBER(task, -1) },
    { "array_throttle", NUMBER(throttle, 0) },
    { "by_sbatch", RECORD_FIELD(json_type_boolean, struct origin, by_sbatch) },
    { "start", TEXT(start) },
    { "options", TEXT(options) },
    { "script", TEXT(script) },
    { "arguments", TEXT(arguments) },
    { "variables", TEXT(variables) },
    { "script_hash", NUMBER(script_hash, 0) },
    { "go_on", TEXT(go_on) },
    { "commit", TEXT(code.commit) },
    { "uncommitted_hash", NUMBER(code.uncommitted, 0) },
    { 0 },
};

struct origin_name origin_name(int64_t job, int64_t attempt)
{
    struct origin_name name;
    text_format(name.text, sizeof name.text, "%" PRId64 ".%" PRId64 ".json", job, attempt);
    return name;
}

/* Slurm names a job after its script, so the copy keeps that name. */
struct origin_name origin_script_name(const struct origin *origin)
{
    struct origin_name name;
    text_format(name.text, sizeof name.text, "%" PRId64 "/%s", origin->job,
                *origin->script ? name_last(origin->script) : "script");
    return name;
}

int origin_write(int part, const char *name, const struct origin *origin)
{
    json_object *record = record_new();
    record_set_fields(record, fields, origin, true);
    const char *text = record_line(record);
    int result = text ? private_write(part, name, text, false) : -1;
    record_free(record);
    return result;
}

int origin_read(int part, const char *name, struct origin *origin)
{
    char *text = private_read(part, name);
    if (!text)
        return -1;
    json_object *record = json_tokener_parse(text);
    int64_t version = record_number(record, "version", 0);
    record_get_fields(record, fields, origin);
    record_free(record);
    free(text);
    errno = version > RECORD_VERSION ? ENOTSUP : EBADMSG;
    return version == RECORD_VERSION && origin->job >= 0 && origin->attempt >= 0 ? 0 : -1;
}

/* The attempt of `job` that has that name, or -1. */
static int64_t attempt_named(const char *name, int64_t job)
{
    const char *dot = strchr(name, '.');
    int64_t attempt = dot ? strtoll(dot + 1, NULL, 10) : -1;
    return strcmp(name, origin_name(job, attempt).text) == 0 ? attempt : -1;
}

/* By time first, since an earlier job with the same id may have made more attempts. */
int origin_read_job(int part, int64_t job, struct origin *origin)
{
    int64_t last = -1;
    time_t newest = 0;
    struct tree_list list = tree_list(tree_open(part, "."));
    while (tree_next(&list)) {
        struct stat status;
        int64_t attempt = attempt_named(list.name, job);
        if (attempt < 0 || tree_stat(part, list.name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        if (last < 0 || status.st_mtime > newest || (status.st_mtime == newest && attempt > last)) {
            last = attempt;
            newest = status.st_mtime;
        }
    }
    if (tree_end(&list) < 0 || origin_read(part, origin_name(job, last).text, origin) < 0)
        return -1;
    errno = EBADMSG;
    return origin->job == job ? 0 : -1;
}
