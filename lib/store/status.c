/* Writes and reads how a running attempt stands. Runs as the job's user, or as whoever asks. */
#include "store/status.h"

#include <errno.h>
#include <stddef.h>

#include "store/base/folder.h"
#include "store/record.h"
#include "util/text.h"

#define STATUS_FILE "status.json"

/* Long, since output to a file comes in blocks. */
#define OUTPUT_PATIENCE (2 * HOUR)

#define NUMBER(key, member, none)                                                                  \
    {                                                                                              \
        key, offsetof(struct run_status, member), 0, none                                          \
    }
#define TEXT(key, member)                                                                          \
    {                                                                                              \
        key, offsetof(struct run_status, member), sizeof((struct run_status *)0)->member, 0        \
    }

static const struct field {
    const char *key;
    size_t offset;
    size_t text_size; /* 0 for a number */
    int64_t none;     /* the number that is left out of the file */
} fields[] = {
    NUMBER("time_ms", time, 0),
    NUMBER("refresh_ms", refresh, 0),
    NUMBER("output_ms", output, 0),
    TEXT("cluster", where.cluster),
    NUMBER("job", where.job, -1),
    NUMBER("attempt", where.attempt, -1),
    NUMBER("array_job", where.array_job, -1),
    NUMBER("array_task", where.array_task, -1),
    TEXT("array_dir", where.array_dir),
    TEXT("name", where.name),
    TEXT("nodes", where.nodes),
    NUMBER("node_count", where.node_count, 0),
    NUMBER("gpus", where.gpus, 0),
    TEXT("lead", where.lead),
    TEXT("host", where.host),
    NUMBER("pid", where.pid, 0),
    NUMBER("queued_ms", where.queued, 0),
    NUMBER("began_ms", where.began, 0),
    TEXT("state", progress.state),
    TEXT("way", progress.way),
    TEXT("stage", progress.stage),
    NUMBER("ranks", progress.ranks, 0),
    NUMBER("step", progress.step, -1),
    NUMBER("advanced_ms", progress.advanced, 0),
    NUMBER("patience_ms", progress.patience, 0),
    NUMBER("step_us", progress.step_us, 0),
    NUMBER("checkpoint_step", progress.checkpoint_step, -1),
    NUMBER("checkpoint_ms", progress.checkpoint_time, 0),
    NUMBER("next_request_ms", progress.next_request, 0),
    TEXT("next_reason", progress.next_reason),
    NUMBER("limit_ms", progress.limit, 0),
    TEXT("outcome", progress.outcome),
    TEXT("ending", progress.ending),
    TEXT("go_on", progress.go_on),
};

static json_object *encode(const struct run_status *status)
{
    json_object *record = record_new();
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        const void *value = (const char *)status + field->offset;
        if (field->text_size && *(const char *)value)
            record_set_text(record, field->key, value);
        else if (!field->text_size && *(const int64_t *)value != field->none)
            record_set_number(record, field->key, *(const int64_t *)value);
    }
    return record;
}

static void decode(json_object *record, struct run_status *status)
{
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++) {
        void *value = (char *)status + field->offset;
        if (field->text_size) {
            record_text(record, field->key, value, field->text_size);
            continue;
        }
        /* So that sums of them cannot overflow, whoever wrote the file. */
        int64_t number = record_number(record, field->key, field->none);
        *(int64_t *)value = number < 0 || number > INT64_MAX / 8 ? field->none : number;
    }
}

int status_write(const char *dir, const struct run_status *status, struct fault *fault)
{
    struct folder folder;
    int result = folder_read(&folder, dir, fault) < 0 ? -1 : 0;
    json_object *record = encode(status);
    errno = ENOENT;
    if (result == 0 &&
        (folder.own < 0 || record_replace_lightly(folder.own, STATUS_FILE, record) < 0))
        result = folder_fault(fault, "cannot write %s/%s/%s", dir, NAME_OWN, STATUS_FILE);
    json_object_put(record);
    folder_close(&folder);
    return result;
}

int status_read(const char *dir, struct run_status *status, struct fault *fault)
{
    struct folder folder;
    json_object *record = NULL;
    int result = folder_read(&folder, dir, fault);
    if (result > 0 && folder.own >= 0 &&
        record_read(folder.own, STATUS_FILE, &record) == RECORD_FAILED)
        result = folder_fault(fault, "cannot read %s/%s/%s", dir, NAME_OWN, STATUS_FILE);
    else if (result > 0)
        result = record != NULL;
    *status = (struct run_status){ 0 };
    decode(record, status);
    json_object_put(record);
    folder_close(&folder);
    return result;
}

/* All times are by the coordinator's clock, which need not agree with the reader's. */
msec_t status_idle(const struct run_status *status)
{
    msec_t since = status->where.began;
    if (status->progress.advanced > since)
        since = status->progress.advanced;
    if (status->output > since)
        since = status->output;
    return since > 0 && status->time > since ? status->time - since : 0;
}

bool status_is_stuck(const struct run_status *status)
{
    msec_t patience = status->output ? OUTPUT_PATIENCE : status->progress.patience;
    return patience > 0 && status_idle(status) > patience;
}
