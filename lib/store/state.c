/* What a job remembers from attempt to attempt, and the folder's run id. Runs as the job's user. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "util/files.h"
#include "util/text.h"

#define RUN_FILE "run.json"

#define FLAG(member) RECORD_FIELD(json_type_boolean, struct state, member)
#define TEXT(member) RECORD_FIELD(json_type_string, struct state, member)
#define NUMBER(member)                                                                             \
    RECORD_FIELD(json_type_int, struct state, member), .least = INT64_MIN, .most = INT64_MAX

static const struct record_field fields[] = {
    { "token", TEXT(token) },
    { "staging", TEXT(staging.text) },
    { "closed", FLAG(closed) },
    { "clearing", FLAG(clearing) },
    { "start", TEXT(start) },
    { "start_step", NUMBER(start_step), .none = -1 },
    { "best_step", NUMBER(best), .none = -1 },
    { "committed_step", NUMBER(committed), .none = -1 },
    { "offered_step", NUMBER(offered), .none = -1 },
    { "sequence", NUMBER(sequence) },
    { "stalls", NUMBER(stalls) },
    { 0 },
};

struct file_name {
    char text[NAME_MAX + 1];
};

static struct file_name state_name(const struct store_job *job)
{
    struct file_name name;
    text_format(name.text, sizeof name.text, "%" PRIu32 "@%s.json", job->id, job->cluster);
    for (char *slash; (slash = strchr(name.text, '/'));)
        *slash = '_';
    return name;
}

static int too_new(const struct folder *folder, const char *name, struct fault *fault)
{
    return fault_set(fault, EPROTO,
                     "%s in %s/" NAME_OWN " is from a later release of autoresume; use that "
                     "release, or another --ckpt-dir",
                     name, folder->path);
}

static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '-')
            return false;
    }
    return *text != '\0';
}

/* False if it cannot be what we wrote. */
static bool unpack(struct state *state)
{
    manifest_get_job(state->record, &state->job);
    record_get_fields(state->record, fields, state);
    bool names_fit = is_plain(state->token) && is_plain(state->staging.text);
    bool sequence_fits = state->sequence >= 0 && state->sequence < SEQUENCE_MAX;
    bool stalls_fit = state->stalls >= 0 && state->stalls <= INT_MAX;
    return names_fit && sequence_fits && stalls_fit;
}

enum record_state state_read(const struct folder *folder, const struct store_job *job,
                             struct state *state, struct fault *fault)
{
    struct file_name name = state_name(job);
    state_free(state);
    int dir = folder_part(folder, PART_JOBS);
    if (dir < 0 && tree_is_absent(errno))
        return RECORD_MISSING;
    enum record_state found = dir < 0 ? RECORD_FAILED : record_read(dir, name.text, &state->record);
    files_close(dir);
    if (found == RECORD_FAILED)
        folder_fault(fault, "cannot read this job's state in %s", folder->path);
    if (found == RECORD_NEWER) {
        too_new(folder, name.text, fault);
        return RECORD_FAILED;
    }
    if (found == RECORD_GOOD && !(unpack(state) && manifest_same_job(&state->job, job)))
        return RECORD_DAMAGED;
    return found;
}

int state_reset(struct state *state, struct fault *fault)
{
    state_free(state);
    *state = (struct state){
        .record = record_new(), .start_step = -1, .best = -1, .committed = -1, .offered = -1
    };
    if (text_random(state->token, sizeof state->token) < 0)
        return fault_errno(fault, "cannot get random numbers");
    return 0;
}

int state_write(const struct folder *folder, struct state *state, struct fault *fault)
{
    json_object *record = state->record;
    manifest_set_job(record, &state->job);
    record_set_fields(record, fields, state, false);
    int dir = folder_make_part(folder, PART_JOBS);
    int result = dir < 0 ? -1 : record_replace(dir, state_name(&state->job).text, record);
    files_close(dir);
    if (result < 0)
        return folder_fault(fault, "cannot write to the checkpoint folder %s", folder->path);
    return 0;
}

void state_free(struct state *state)
{
    record_free(state->record);
    state->record = NULL;
}

int state_check_release(const struct folder *folder, struct fault *fault)
{
    json_object *record = NULL;
    enum record_state found = record_read(folder->own, RUN_FILE, &record);
    if (found == RECORD_FAILED)
        return folder_fault(fault, "cannot read %s/" NAME_OWN "/" RUN_FILE, folder->path);
    json_object_put(record);
    return found == RECORD_NEWER ? too_new(folder, RUN_FILE, fault) : 0;
}

static int write_run_id(struct store *store, const struct folder *folder, json_object *record,
                        const char *known, struct fault *fault)
{
    if (is_plain(known))
        text_copy(store->run_id, sizeof store->run_id, known);
    else if (text_random(store->run_id, sizeof store->run_id) < 0)
        return fault_errno(fault, "cannot get random numbers");
    record_set_text(record, "run_id", store->run_id);
    if (record_replace(folder->own, RUN_FILE, record) < 0)
        return folder_fault(fault, "cannot write to the checkpoint folder %s", folder->path);
    return 0;
}

int state_run_id(struct store *store, const struct folder *folder, const char *known, bool renew,
                 struct fault *fault)
{
    json_object *record = NULL;
    if (record_read(folder->own, RUN_FILE, &record) == RECORD_FAILED)
        return folder_fault(fault, "cannot read %s/" NAME_OWN "/" RUN_FILE, folder->path);
    if (!record)
        record = record_new();
    record_text(record, "run_id", store->run_id, sizeof store->run_id);
    int result = 0;
    if (renew || !is_plain(store->run_id))
        result = write_run_id(store, folder, record, known, fault);
    record_free(record);
    return result;
}
