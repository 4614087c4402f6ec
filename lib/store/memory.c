/* What a run learns and remembers, beside its checkpoints. Runs as the job's user. */
#include "store/memory.h"

#include <stddef.h>
#include <string.h>

#include "store/internal.h"
#include "util/duration.h"
#include "util/text.h"

#define MEMORY_FILE "memory.json"

struct both {
    struct memory memory;
    struct selection selection;
};

enum kind {
    FLAG,
    LENGTH,
    NUMBER,
    TEXT
};
enum scope {
    RUN,
    JOB
};

#define ROW(key, member, kind, scope)                                                              \
    {                                                                                              \
        key, offsetof(struct both, member), sizeof(((struct both *)0)->member), kind, scope        \
    }

static const struct row {
    const char *key;
    size_t offset;
    size_t size;
    enum kind kind;
    enum scope scope;
} rows[] = {
    ROW("period_ms", memory.period, LENGTH, RUN),
    ROW("save_ms", memory.save_time, LENGTH, RUN),
    ROW("save_count", memory.save_count, LENGTH, RUN),
    ROW("step_ms", memory.step_time, LENGTH, RUN),
    ROW("busy_ms", memory.busy_time, LENGTH, RUN),
    ROW("busy_step", memory.busy_step, NUMBER, RUN),
    ROW("busy_every", memory.busy_every, NUMBER, RUN),
    ROW("run_ms", memory.run_time, LENGTH, RUN),
    ROW("losses", memory.losses, LENGTH, RUN),
    ROW("save_bytes", memory.save_bytes, NUMBER, RUN),
    ROW("longest_step_ms", memory.longest_step, LENGTH, RUN),
    ROW("staged", memory.staged, FLAG, RUN),
    ROW("succeeded", memory.succeeded, FLAG, RUN),
    ROW("command", memory.command, NUMBER, RUN),
    ROW("revision", memory.revision, LENGTH, RUN),
    ROW("built_on", memory.built_on, LENGTH, RUN),
    ROW("completions", memory.completions, LENGTH, RUN),
    ROW("renew", memory.renew, FLAG, RUN),
    ROW("program", memory.program, NUMBER, RUN),
    ROW("unfinished", memory.unfinished, FLAG, RUN),
    ROW("has_alike", memory.has_alike, FLAG, RUN),
    ROW("has_runs", memory.has_runs, FLAG, RUN),
    ROW("family", selection.family, TEXT, RUN),
    ROW("since_ns", selection.since, NUMBER, RUN),
    ROW("afresh", selection.afresh, FLAG, RUN),
    ROW("parent_run_id", selection.parent_run, TEXT, RUN),
    ROW("started", memory.started, FLAG, JOB),
    ROW("named", memory.named, FLAG, JOB),
    ROW("at_risk", memory.at_risk, FLAG, JOB),
    ROW("finished", memory.finished, FLAG, JOB),
    ROW("known_step", memory.known_step, NUMBER, JOB),
    ROW("load_crashes", memory.load_crashes, LENGTH, JOB),
    ROW("reject", memory.reject, FLAG, JOB),
    ROW("fell_back", memory.fell_back, FLAG, JOB),
    ROW("first_out", memory.first_out, TEXT, JOB),
    ROW("gpu_faults", memory.gpu_faults, LENGTH, JOB),
    ROW("job_ms", memory.job_time, LENGTH, JOB),
    ROW("progressed", memory.progressed, FLAG, JOB),
    ROW("judged", memory.judged, FLAG, JOB),
    ROW("stop_given", memory.stop_given, FLAG, JOB),
    ROW("stop_done", memory.stop_done, FLAG, JOB),
    ROW("rejected_ns", selection.rejected, NUMBER, JOB),
};

static void read_row(json_object *record, const struct row *row, void *field)
{
    int64_t number = record_number(record, row->key, 0);
    if (row->kind == FLAG)
        *(bool *)field = record_flag(record, row->key);
    else if (row->kind == TEXT)
        record_text(record, row->key, field, row->size);
    else if (number > 0 && (row->kind == NUMBER || number <= DURATION_MAX))
        *(int64_t *)field = number;
}

static void write_row(json_object *record, const struct row *row, const void *field)
{
    if (row->kind == FLAG)
        record_set_flag(record, row->key, *(const bool *)field);
    else if (row->kind == TEXT)
        record_set_text(record, row->key, field);
    else
        record_set_number(record, row->key, *(const int64_t *)field);
}

int store_recall(const struct store *store, struct memory *memory, struct selection *selection,
                 struct fault *fault)
{
    struct both both = { 0 };
    struct folder folder;
    json_object *record = NULL;
    int result = folder_read(&folder, store->dir, fault);
    if (result > 0 && record_read(folder.own, MEMORY_FILE, &record) == RECORD_FAILED)
        result = folder_fault(fault, "cannot read %s/" NAME_OWN "/" MEMORY_FILE, store->dir);
    folder_close(&folder);
    if (result < 0)
        return -1;

    bool same_run = record_has_text(record, "run_id", store->run_id);
    bool same_job = same_run && record_has_text(record, "token", store->state.token);
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        if (rows[i].scope == RUN ? same_run : same_job)
            read_row(record, &rows[i], (char *)&both + rows[i].offset);
    }
    json_object_put(record);
    *memory = both.memory;
    *selection = both.selection;
    return same_job;
}

int store_remember(const struct store *store, const struct memory *memory,
                   const struct selection *selection, struct fault *fault)
{
    struct both both = { *memory, *selection };
    struct folder folder;
    if (folder_make(&folder, store->dir, fault) < 0)
        return -1;
    json_object *record = record_new();
    record_set_text(record, "run_id", store->run_id);
    record_set_text(record, "token", store->state.token);
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        write_row(record, &rows[i], (const char *)&both + rows[i].offset);
    int result = store_check_owner(store, &folder, fault);
    if (result == 0 && record_replace(folder.own, MEMORY_FILE, record) < 0)
        result = folder_fault(fault, "cannot write to the checkpoint folder %s", store->dir);
    json_object_put(record);
    folder_close(&folder);
    return result;
}
