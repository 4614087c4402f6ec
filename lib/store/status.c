/* Writes and reads how a running attempt stands. Runs as the job's user, or as whoever asks. */
#include "store/status.h"

#include <errno.h>

#include "store/base/folder.h"
#include "store/record.h"

/* Long, since output to a file comes in blocks. */
#define OUTPUT_PATIENCE (2 * HOUR)

#define TEXT(member) RECORD_FIELD(json_type_string, struct run_status, member)
/* Bounded so that sums of them cannot overflow, whoever wrote the file. */
#define NUMBER(member, missing)                                                                    \
    RECORD_FIELD(json_type_int, struct run_status, member), .none = (missing), .most = INT64_MAX / 8

static const struct record_field fields[] = {
    { "time_ms", NUMBER(time, 0) },
    { "refresh_ms", NUMBER(refresh, 0) },
    { "output_ms", NUMBER(output, 0) },
    { "cluster", TEXT(where.cluster) },
    { "job", NUMBER(where.job, -1) },
    { "attempt", NUMBER(where.attempt, -1) },
    { "array_job", NUMBER(where.array_job, -1) },
    { "array_task", NUMBER(where.array_task, -1) },
    { "array_dir", TEXT(where.array_dir) },
    { "name", TEXT(where.name) },
    { "nodes", TEXT(where.nodes) },
    { "node_count", NUMBER(where.node_count, 0) },
    { "gpus", NUMBER(where.gpus, 0) },
    { "lead", TEXT(where.lead) },
    { "host", TEXT(where.host) },
    { "pid", NUMBER(where.pid, 0) },
    { "queued_ms", NUMBER(where.queued, 0) },
    { "began_ms", NUMBER(where.began, 0) },
    { "state", TEXT(progress.state) },
    { "way", TEXT(progress.way) },
    { "stage", TEXT(progress.stage) },
    { "ranks", NUMBER(progress.ranks, 0) },
    { "step", NUMBER(progress.step, -1) },
    { "total", NUMBER(progress.total, 0) },
    { "advanced_ms", NUMBER(progress.advanced, 0) },
    { "patience_ms", NUMBER(progress.patience, 0) },
    { "step_us", NUMBER(progress.step_us, 0) },
    { "checkpoint_step", NUMBER(progress.checkpoint_step, -1) },
    { "checkpoint_ms", NUMBER(progress.checkpoint_time, 0) },
    { "next_request_ms", NUMBER(progress.next_request, 0) },
    { "next_reason", TEXT(progress.next_reason) },
    { "limit_ms", NUMBER(progress.limit, 0) },
    { "last_request_ms", NUMBER(progress.last_request, 0) },
    { "resumes_left", NUMBER(progress.resumes_left, -1) },
    { "time_left_ms", NUMBER(progress.time_left, 0) },
    { "outcome", TEXT(progress.outcome) },
    { "ending", TEXT(progress.ending) },
    { "go_on", TEXT(progress.go_on) },
    { 0 },
};

int status_write(const char *dir, const struct run_status *status, struct fault *fault)
{
    struct folder folder;
    int result = folder_read(&folder, dir, fault) < 0 ? -1 : 0;
    json_object *record = record_new();
    record_set_fields(record, fields, status, true);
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
    record_get_fields(record, fields, status);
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
