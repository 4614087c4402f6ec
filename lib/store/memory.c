/* What a run learns and remembers, beside its checkpoints. Runs as the job's user. */
#include "store/memory.h"

#include "store/internal.h"
#include "util/duration.h"

#define MEMORY_FILE "memory.json"

struct both {
    struct memory memory;
    struct selection selection;
};

#define FLAG(member) RECORD_FIELD(json_type_boolean, struct both, member)
#define TEXT(member) RECORD_FIELD(json_type_string, struct both, member)
#define NUMBER(member) RECORD_FIELD(json_type_int, struct both, member), .most = INT64_MAX
#define LENGTH(member) RECORD_FIELD(json_type_int, struct both, member), .most = DURATION_MAX

static const struct record_field of_run[] = {
    { "period_ms", LENGTH(memory.period) },
    { "save_ms", LENGTH(memory.save_time) },
    { "save_count", LENGTH(memory.save_count) },
    { "step_ms", LENGTH(memory.step_time) },
    { "busy_ms", LENGTH(memory.busy_time) },
    { "busy_step", NUMBER(memory.busy_step) },
    { "busy_every", NUMBER(memory.busy_every) },
    { "run_ms", LENGTH(memory.run_time) },
    { "losses", LENGTH(memory.losses) },
    { "save_bytes", NUMBER(memory.save_bytes) },
    { "longest_step_ms", LENGTH(memory.longest_step) },
    { "signal_saves", FLAG(memory.signal_saves) },
    { "staged", FLAG(memory.staged) },
    { "succeeded", FLAG(memory.succeeded) },
    { "command", NUMBER(memory.command) },
    { "revision", LENGTH(memory.revision) },
    { "built_on", LENGTH(memory.built_on) },
    { "completions", LENGTH(memory.completions) },
    { "renew", FLAG(memory.renew) },
    { "program", NUMBER(memory.program) },
    { "saver", NUMBER(memory.saver) },
    { "refused", TEXT(memory.refused) },
    { "unfinished", FLAG(memory.unfinished) },
    { "has_alike", FLAG(memory.has_alike) },
    { "has_runs", FLAG(memory.has_runs) },
    { "family", TEXT(selection.family) },
    { "seen", TEXT(selection.seen) },
    { "saves_in", TEXT(selection.home) },
    { "since_ns", NUMBER(selection.since) },
    { "afresh", FLAG(selection.afresh) },
    { "parent_run_id", TEXT(selection.parent_run) },
    { 0 },
};

static const struct record_field of_job[] = {
    { "started", FLAG(memory.started) },
    { "named", FLAG(memory.attached) },
    { "at_risk", FLAG(memory.at_risk) },
    { "finished", FLAG(memory.finished) },
    { "signal_harms", FLAG(memory.signal_harms) },
    { "had_checkpoint", FLAG(memory.has_had) },
    { "known_step", NUMBER(memory.known_step) },
    { "load_crashes", LENGTH(memory.load_crashes) },
    { "reject", FLAG(memory.reject) },
    { "fell_back", FLAG(memory.fell_back) },
    { "first_out", TEXT(memory.first_out) },
    { "gpu_faults", LENGTH(memory.gpu_faults) },
    { "total", NUMBER(memory.total) },
    { "job_ms", LENGTH(memory.job_time) },
    { "spared", LENGTH(memory.spared) },
    { "too_short_ms", LENGTH(memory.too_short) },
    { "needs_whole", FLAG(memory.needs_whole) },
    { "start_ms", LENGTH(memory.start_time) },
    { "start_before_ms", LENGTH(memory.start_before) },
    { "progressed", FLAG(memory.progressed) },
    { "judged", FLAG(memory.judged) },
    { "stop_given", FLAG(memory.stop_given) },
    { "stop_done", FLAG(memory.stop_done) },
    { "midway", FLAG(selection.midway) },
    { "strayed", FLAG(selection.strayed) },
    { "rejected_ns", NUMBER(selection.rejected) },
    { 0 },
};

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
    if (same_run)
        record_get_fields(record, of_run, &both);
    if (same_job)
        record_get_fields(record, of_job, &both);
    json_object_put(record);
    *memory = both.memory;
    *selection = both.selection;
    return same_job;
}

void store_peek_selection(const char *dir, struct selection *selection)
{
    struct both both = { 0 };
    struct folder folder;
    struct fault ignored;
    json_object *record = NULL;
    if (folder_read(&folder, dir, &ignored) > 0)
        record_read(folder.own, MEMORY_FILE, &record);
    folder_close(&folder);
    record_get_fields(record, of_run, &both);
    json_object_put(record);
    *selection = both.selection;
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
    record_set_fields(record, of_run, &both, false);
    record_set_fields(record, of_job, &both, false);
    int result = store_check_owner(store, &folder, fault);
    if (result == 0 && record_replace(folder.own, MEMORY_FILE, record) < 0)
        result = folder_fault(fault, "cannot write to the checkpoint folder %s", store->dir);
    json_object_put(record);
    folder_close(&folder);
    return result;
}
