/* Keeps a job's submission in its state, and reads the states of a folder's jobs. Runs as the job's
 * user, or as whoever asks. */
#include "store/submission.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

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
    if (record_has_text(record, "submission", submission->token) &&
        record_has_text(record, "pattern", submission->pattern) &&
        record_number(record, "array_task", -1) == submission->task)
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

struct search {
    int64_t id; /* of the jobs whose states are read */
    /* `state` is NULL if the file is damaged. */
    bool (*matches)(const void *wanted, json_object *state);
    const void *wanted;
    bool used; /* some job has been in the folder */
};

static int try_state(void *context, int jobs, const char *name)
{
    struct search *search = context;
    json_object *state = NULL;
    search->used |= is_state_of(name, -1);
    if (!is_state_of(name, search->id))
        return 0;
    if (record_read(jobs, name, &state) == RECORD_FAILED)
        return -1;
    bool found = search->matches(search->wanted, state);
    json_object_put(state);
    return found;
}

/* Returns what `visit` last did, or 0 if the folder has no jobs. */
static int each_state(const char *dir, tree_name_fn *visit, void *context)
{
    char path[PATH_MAX];
    int jobs = files_join(path, dir, NAME_OWN "/" PART_JOBS) < 0 ? -1 : tree_open(AT_FDCWD, path);
    if (jobs < 0)
        return tree_is_absent(errno) ? 0 : -1;
    int result = tree_each(jobs, visit, context);
    files_close(jobs);
    return result;
}

static enum whose judge(const char *dir, struct search *search, struct fault *fault)
{
    int found = each_state(dir, try_state, search);
    if (found < 0) {
        folder_fault(fault, "cannot read %s", dir);
        return WHOSE_UNKNOWN;
    }
    return found ? WHOSE_OURS : search->used ? WHOSE_ANOTHERS : WHOSE_NOBODYS;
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
    struct search search = { .id = job->id, .matches = is_same_submission, .wanted = &ours };
    return judge(dir, &search, fault);
}

static bool is_same_task(const void *task, json_object *state)
{
    return record_number(state, "array_task", -1) == *(const int64_t *)task;
}

enum whose submission_judge_task(const char *dir, int64_t task, struct fault *fault)
{
    struct search search = { .id = -1, .matches = is_same_task, .wanted = &task };
    return judge(dir, &search, fault);
}

struct newest {
    int64_t id;
    msec_t time;
    json_object *state;
};

static int keep_newest(void *context, int jobs, const char *name)
{
    struct newest *newest = context;
    struct stat status;
    if (!is_state_of(name, newest->id) || tree_stat(jobs, name, &status, 0) < 0)
        return 0;
    msec_t time = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000000;
    if (time >= newest->time) {
        newest->time = time;
        json_object_put(newest->state);
        record_read(jobs, name, &newest->state);
    }
    return 0;
}

void submission_pattern(const char *dir, int64_t job, char *pattern, size_t size)
{
    struct newest newest = { .id = job };
    each_state(dir, keep_newest, &newest);
    record_text(newest.state, "pattern", pattern, size);
    json_object_put(newest.state);
}
