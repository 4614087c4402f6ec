/* Collects the runs that a command is about. Never runs as root for another user's run. */
#include "cli/lookup/gather.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/vector.h"
#include "cli/lookup/pending_jobs.h"
#include "cli/lookup/successor.h"
#include "process/caller.h"
#include "store/base/folder.h"
#include "util/files.h"
#include "util/fresh.h"
#include "util/say.h"
#include "util/text.h"

static bool has(const struct runs *runs, const struct located *where)
{
    for (size_t i = 0; i < runs->count; i++) {
        const struct located *other = &runs->all[i].where;
        bool same_job = other->job == where->job && !strcmp(other->cluster, where->cluster);
        bool same_place =
            *where->dir ? !strcmp(other->dir, where->dir) : !strcmp(other->label, where->label);
        if (same_job && same_place)
            return true;
    }
    return false;
}

/* A folder stands for its last job, or for one that was resumed on it since and has yet to start.
 */
static int pass_to_successor(struct run *run, struct fault *fault)
{
    struct successor next = successor_of(run->where.dir);
    bool is_newer = next.job != run->where.job && next.noted > run->last.time;
    if (!is_newer || successor_lives(next, fault) <= 0)
        return 0;
    run->where.job = next.job;
    *run->where.cluster = '\0';
    return run_read(run, fault);
}

/* Returns an exit status: STATUS_NO for a folder that no job has used. */
static int add(struct runs *runs, const struct located *where)
{
    struct fault fault;
    runs->all = vector_grow(runs->all, runs->count, &runs->room, sizeof *runs->all);
    struct run *run = &runs->all[runs->count];
    *run = (struct run){ .where = *where };
    if (run_read(run, &fault) < 0 || (where->job < 0 && pass_to_successor(run, &fault) < 0))
        return COMPLAIN(STATUS_TROUBLE, "%s", fault.text);
    if (run->where.job < 0)
        return STATUS_NO;
    runs->count += !has(runs, &run->where);
    return STATUS_OK;
}

static bool has_job(const struct runs *runs, int64_t job)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->all[i].where.job == job)
            return true;
    return false;
}

static bool is_task_of(const struct run *run, const struct queue_job *job)
{
    const struct whereabouts *where = &run->status.where;
    bool same_cluster = !*job->cluster || !strcmp(where->cluster, job->cluster);
    bool same_array = run->has_status && same_cluster && where->array_job == job->array_id;
    return same_array && queue_was_there(job, run->status.time);
}

/* Not so for a copy, or for a folder that only some of the tasks use. */
static bool holds_whole_array(const char *dir, const struct run *run)
{
    return files_are_same(dir, run->status.where.array_dir);
}

/* The tasks that have yet to start beside the runs from `first` on, which are in `dir`. */
static int add_waiting_tasks(struct runs *runs, size_t first, const char *dir)
{
    struct fault ignored;
    struct queue queue = { 0 };
    size_t end = runs->count;
    int status = STATUS_OK;
    while (first < end && runs->all[first].status.where.array_job <= 0)
        first++;
    if (first < end)
        queue_ask_mine(&queue, &ignored);
    for (const struct queue_job *job = queue.jobs; job && job < queue.jobs + queue.count; job++) {
        size_t i = locate_is_early(job) ? first : end;
        while (i < end && !is_task_of(&runs->all[i], job))
            i++;
        struct located where = { .job = job->id };
        text_copy(where.cluster, sizeof where.cluster, job->cluster);
        text_copy(where.label, sizeof where.label, job->label);
        if (i == end || has_job(runs, job->id))
            continue;
        if (holds_whole_array(dir, &runs->all[i]))
            status = status_worse(status, add(runs, &where));
        else
            say("job %s may use another folder, and is left out; if you mean it, name it by its id",
                job->label);
    }
    queue_free(&queue);
    return status;
}

static int add_tasks(struct runs *runs, const char *dir)
{
    struct dirent **entries = NULL;
    int count = scandir(dir, &entries, locate_is_task, versionsort);
    int status = STATUS_OK;
    size_t first = runs->count;
    bool any = false;
    for (int i = 0; i < count; i++) {
        struct located where = { .job = -1 };
        int added =
            files_join(where.dir, dir, entries[i]->d_name) < 0 ? STATUS_NO : add(runs, &where);
        any |= added != STATUS_NO;
        status = status_worse(status, added == STATUS_NO ? STATUS_OK : added);
        free(entries[i]);
    }
    free(entries);
    return any ? status_worse(status, add_waiting_tasks(runs, first, dir)) : STATUS_NO;
}

static int add_folder(struct runs *runs, const char *name)
{
    struct stat kind;
    struct located where = { .job = -1 };
    fresh_path(name); /* for --watch */
    if (!realpath(name, where.dir))
        return locate_say_unreadable(name);
    if (stat(where.dir, &kind) == 0 && !S_ISDIR(kind.st_mode))
        return COMPLAIN(STATUS_NO, "%s is not a folder; give a job id or a run's --ckpt-dir", name);
    int status = add(runs, &where);
    if (status == STATUS_NO)
        status = add_tasks(runs, where.dir);
    if (status == STATUS_NO)
        say("no job has used %s; give a job id or a run's --ckpt-dir", where.dir);
    return status;
}

/* An array's tasks may be cancelled before they start. */
static bool may_have_no_folder(const struct queue_job *job, bool in_array)
{
    return locate_is_early(job) || (in_array && job->phase == QUEUE_ENDED);
}

/* One that has run, if none has a folder: then those that wait do not have our options either. */
static const struct queue_job *find_stranger(const struct located_jobs *jobs)
{
    const struct queue_job *stranger = NULL;
    for (size_t i = 0; i < jobs->count; i++) {
        if (*jobs->all[i].dir)
            return NULL;
        const struct queue_job *job = queue_find(&jobs->queue, jobs->all[i].job);
        if (!stranger && *job->nodes && !queue_is_young(job))
            stranger = job;
    }
    return stranger;
}

static int explain(const struct queue_job *job)
{
    struct fault fault;
    locate_explain(job, &fault);
    return locate_complain(&fault);
}

static int add_job(struct runs *runs, const char *name, struct located_jobs *jobs)
{
    struct fault fault;
    if (locate_jobs(name, jobs, &fault) < 0)
        return locate_complain(&fault);
    const struct queue_job *stranger = find_stranger(jobs);
    if (stranger)
        return explain(stranger);
    int status = STATUS_OK;
    for (size_t i = 0; i < jobs->count; i++) {
        const struct queue_job *job = queue_find(&jobs->queue, jobs->all[i].job);
        bool ours = *jobs->all[i].dir ||
                    (job->uid == caller_uid() && may_have_no_folder(job, jobs->count > 1));
        status = status_worse(status, ours ? add(runs, &jobs->all[i]) : explain(job));
    }
    return status;
}

const struct queue *gather_queue(const struct runs *runs)
{
    return runs->answered ? &runs->queue : NULL;
}

static void judge_all(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        run_judge(&runs->all[i], gather_queue(runs));
}

static void take_answer(struct runs *runs, int result, const struct fault *fault)
{
    runs->answered = result == 0;
    bool failed = result < 0 && errno != ENOENT && errno != EINTR;
    if (!failed || runs->complained)
        return;
    runs->complained = true;
    say("%s; going by the folders alone", fault->text);
}

/* For more than one id, squeue would load every job of the cluster; a user's cost less. */
static int ask(const struct runs *runs, struct queue *queue, struct fault *fault)
{
    char filter[8192] = "--jobs=";
    size_t asked = 0;
    bool mine = true;
    for (size_t i = 0; i < runs->count; i++) {
        struct stat own;
        const struct run *run = &runs->all[i];
        if (run_is_local(run))
            continue;
        if (folder_has_own(run->where.dir, &own) && own.st_uid != geteuid())
            mine = false;
        if (text_append(filter, sizeof filter, "%s%" PRId64, asked++ ? "," : "",
                        clock_earlier(run->where.job, INT32_MAX)) < 0)
            text_copy(filter, sizeof filter, "--all");
    }
    if (asked == 0)
        return fault_set(fault, ENOENT, "there is nothing to ask Slurm");
    if (asked > 1 && mine)
        return queue_ask_mine(queue, fault);
    return queue_ask(text_starts_with(filter, "--all") ? "--all" : filter, queue, fault);
}

static void look_for_folders(struct runs *runs)
{
    struct index index = { 0 };
    for (size_t i = 0; i < runs->count; i++) {
        struct fault ignored;
        struct run *run = &runs->all[i];
        const struct queue_job *job = queue_find(&runs->queue, run->where.job);
        if (*run->where.dir || !job || job->phase != QUEUE_RUNNING)
            continue;
        if (!index.entries)
            index = job_folder_load_index();
        if (job_folder_find(job, &index, run->where.dir))
            run_read(run, &ignored);
    }
    free(index.entries);
}

void gather_ask_slurm(struct runs *runs)
{
    struct fault fault;
    queue_free(&runs->queue);
    take_answer(runs, ask(runs, &runs->queue, &fault), &fault);
    look_for_folders(runs);
    judge_all(runs);
}

/* A copy of a folder names the original's job, which would look silent, and which stop would cancel
 * while it waits. */
static void mark_copies(struct runs *runs)
{
    struct index index = { 0 };
    for (struct run *run = runs->all; run && run < runs->all + runs->count; run++) {
        char dir[PATH_MAX];
        struct stat named;
        struct stat used;
        bool has_script = run->job && run->job->batch;
        bool in_doubt = run->state == RUN_QUEUED || run->state == RUN_SILENT;
        if (!*run->where.dir || !has_script || !in_doubt)
            continue;
        if (!index.entries)
            index = job_folder_load_index();
        bool found = job_folder_find(run->job, &index, dir) && stat(dir, &used) == 0;
        run->is_copy = found && stat(run->where.dir, &named) == 0 && used.st_ino != named.st_ino;
        run_judge(run, gather_queue(runs));
    }
    free(index.entries);
}

/* Whether a job that waits for its first start may be the one that is meant. */
static bool may_be_outdated(const struct runs *runs, int status)
{
    for (size_t i = 0; i < runs->count; i++)
        if (runs->all[i].state != RUN_ENDED || run_is_local(&runs->all[i]))
            return false;
    return status <= STATUS_NO && !runs->complained;
}

int gather_named(const char *const *names, size_t count, struct runs *runs)
{
    int status = STATUS_OK;
    *runs = (struct runs){ 0 };
    for (size_t i = 0; i < count; i++) {
        struct located_jobs jobs = { 0 };
        status = status_worse(status, locate_is_job(names[i]) ? add_job(runs, names[i], &jobs)
                                                              : add_folder(runs, names[i]));
        if (count == 1 && jobs.answered) {
            runs->queue = jobs.queue;
            runs->answered = true;
            jobs.queue = (struct queue){ 0 };
        }
        locate_free(&jobs);
    }
    if (runs->answered)
        judge_all(runs);
    else
        gather_ask_slurm(runs);
    mark_copies(runs);
    bool one_folder = count == 1 && !locate_is_job(names[0]);
    if (one_folder && may_be_outdated(runs, status))
        pending_jobs_mention();
    return status;
}

static bool has_folder(const struct runs *runs, const char *dir)
{
    for (size_t i = 0; i < runs->count; i++)
        if (!strcmp(runs->all[i].where.dir, dir))
            return true;
    return false;
}

static int add_from_queue(struct runs *runs, const struct index *index, bool ended)
{
    int status = STATUS_OK;
    for (size_t i = runs->queue.count; i-- > 0;) {
        const struct queue_job *job = &runs->queue.jobs[i];
        struct located where = { .job = job->id };
        if (job->leader != job->id || (job->phase == QUEUE_ENDED) != ended)
            continue;
        text_copy(where.cluster, sizeof where.cluster, job->cluster);
        if (!job_folder_find(job, index, where.dir))
            runs->others += !ended;
        else if (!ended || !has_folder(runs, where.dir))
            status = status_worse(status, add(runs, &where));
    }
    return status;
}

/* One look at each old folder, since there may be thousands. */
static bool was_used_since(const struct registry_entry *entry, msec_t since)
{
    char path[PATH_MAX];
    struct stat status;
    bool exists =
        files_join(path, entry->dir, NAME_OWN) == 0 && fresh_stat(AT_FDCWD, path, &status, 0) == 0;
    return exists && (entry->time >= since || status.st_mtime >= since / SECOND);
}

int gather_mine(msec_t since, struct runs *runs)
{
    struct fault fault;
    *runs = (struct runs){ 0 };
    take_answer(runs, queue_ask_mine(&runs->queue, &fault), &fault);
    struct index index = job_folder_load_index();
    int status = add_from_queue(runs, &index, false);
    for (size_t i = 0; i < index.count; i++) {
        const struct registry_entry *entry = &index.entries[i];
        struct located where = { .job = entry->job };
        text_copy(where.dir, sizeof where.dir, entry->dir);
        text_copy(where.cluster, sizeof where.cluster, entry->cluster);
        if (!has_folder(runs, entry->dir) && was_used_since(entry, since))
            status = status_worse(status, add(runs, &where));
    }
    status = status_worse(status, add_from_queue(runs, &index, true));
    free(index.entries);
    judge_all(runs);
    return runs->complained ? status_worse(status, STATUS_TROUBLE) : status;
}

void gather_free(struct runs *runs)
{
    free(runs->all);
    queue_free(&runs->queue);
    *runs = (struct runs){ 0 };
}
