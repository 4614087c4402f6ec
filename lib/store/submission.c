/* Keeps a job's submission in its state, and reads the states of a folder's jobs. Runs as the job's
 * user, or as whoever asks. */
#include "store/submission.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "store/base/tree.h"
#include "store/internal.h"
#include "util/files.h"
#include "util/text.h"

/* Ids above this are a federation's, whose jobs may change cluster from attempt to attempt. */
#define CLUSTER_ID_MAX 0x03ffffff

void submission_record(struct store *store, const struct submission *submission)
{
    struct folder folder;
    struct fault ignored;
    json_object *record = store->state.record;
    bool is_recorded = record_has_text(record, "submission", submission->token) &&
                       record_has_text(record, "pattern", submission->pattern) &&
                       record_number(record, "array_task", -1) == submission->task;
    if (is_recorded)
        return;
    record_set_text(record, "submission", submission->token);
    record_set_text(record, "pattern", submission->pattern);
    record_set_number(record, "array_task", submission->task);
    if (folder_make(&folder, store->dir, &ignored) == 0)
        state_write(&folder, &store->state, &ignored);
    folder_close(&folder);
}

/* An `id` of -1 stands for any. */
static bool is_state_of(const char *name, int64_t id)
{
    char start[24];
    text_format(start, sizeof start, "%" PRId64 "@", id);
    return text_ends_with(name, ".json") && (id < 0 || text_starts_with(name, start));
}

static struct tree_list list_states(const char *dir)
{
    char path[PATH_MAX];
    bool fits = files_join(path, dir, NAME_OWN "/" PART_JOBS) == 0;
    return tree_list(fits ? tree_open(AT_FDCWD, path) : -1);
}

/* `state` is NULL if the file is damaged. */
typedef bool state_test(const void *wanted, json_object *state);

/* Ours if a state of a job with that `id` matches. */
static enum whose judge(const char *dir, int64_t id, state_test *matches, const void *wanted,
                        struct fault *fault)
{
    struct tree_list states = list_states(dir);
    if (states.dir < 0 && tree_is_absent(errno))
        return WHOSE_NOBODYS;
    bool used = false;
    int found = 0;
    while (!found && tree_next(&states)) {
        json_object *state = NULL;
        used |= is_state_of(states.name, -1);
        if (!is_state_of(states.name, id))
            continue;
        bool failed = record_read(states.dir, states.name, &state) == RECORD_FAILED;
        found = failed ? -1 : matches(wanted, state);
        record_free(state);
    }
    if (tree_end(&states) < 0 || found < 0) {
        folder_fault(fault, "cannot read %s", dir);
        return WHOSE_UNKNOWN;
    }
    return found ? WHOSE_OURS : used ? WHOSE_ANOTHERS : WHOSE_NOBODYS;
}

struct identity {
    const struct store_job *job;
    const char *token;
};

/* Without a token, what is left to go by is that a job's attempts only count up. */
static bool is_same_submission(const void *wanted, json_object *state)
{
    const struct identity *ours = wanted;
    const struct store_job *job = ours->job;
    bool has_begun = job->attempt > 0 || job->stamp == 0;
    struct store_job theirs;
    if (!record_has_text(state, "submission", ""))
        return record_has_text(state, "submission", ours->token);
    if (record_number(state, "job", -1) < 0)
        return has_begun;
    manifest_get_job(state, &theirs);
    bool same_id = job->id > CLUSTER_ID_MAX || manifest_same_job(&theirs, job);
    bool same_start = has_begun || theirs.stamp == job->stamp;
    return same_id && same_start && theirs.attempt <= job->attempt;
}

enum whose submission_judge(const char *dir, const struct store_job *job, const char *token,
                            struct fault *fault)
{
    struct identity ours = { job, token };
    return judge(dir, job->id, is_same_submission, &ours, fault);
}

static bool is_same_task(const void *task, json_object *state)
{
    return record_number(state, "array_task", -1) == *(const int64_t *)task;
}

enum whose submission_judge_task(const char *dir, int64_t task, struct fault *fault)
{
    return judge(dir, -1, is_same_task, &task, fault);
}

void submission_pattern(const char *dir, int64_t job, char *pattern, size_t size)
{
    json_object *state = NULL;
    msec_t newest = 0;
    struct tree_list states = list_states(dir);
    while (tree_next(&states)) {
        struct stat status;
        if (!is_state_of(states.name, job) || tree_stat(states.dir, states.name, &status, 0) < 0)
            continue;
        msec_t time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000000;
        if (time >= newest) {
            newest = time;
            json_object_put(state);
            record_read(states.dir, states.name, &state);
        }
    }
    tree_end(&states);
    record_text(state, "pattern", pattern, size);
    json_object_put(state);
}
