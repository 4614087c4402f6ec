/* Turns a job id or a folder into a run's folder. Runs as whoever calls it; as root it opens
 * nothing on behalf of another user's job. */
#include "cli/lookup/locate.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/base/command.h"
#include "cli/base/vector.h"
#include "launch/standalone.h"
#include "process/caller.h"
#include "store/base/names.h"
#include "store/status.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define OPENING_LOOKS 15

struct job_name {
    int64_t id;
    int64_t task; /* or -1 */
};

static bool parse_name(const char *name, struct job_name *job)
{
    char text[32];
    int64_t part = -1;
    if (text_copy(text, sizeof text, name) < 0)
        return false;
    char *rest = text + strcspn(text, "_+");
    char separator = *rest;
    *rest = '\0';
    if (*text == '0' || text_to_number(text, UINT32_MAX, &job->id) < 0)
        return false;
    if (separator && text_to_number(rest + 1, UINT32_MAX, &part) < 0)
        return false;
    job->task = separator == '_' ? part : -1;
    return true;
}

bool locate_is_job(const char *name)
{
    struct job_name job;
    char own[PATH_MAX];
    return parse_name(name, &job) && (files_join(own, name, NAME_OWN) < 0 || access(own, F_OK) < 0);
}

int locate_is_task(const struct dirent *entry)
{
    int64_t task;
    return text_to_number(entry->d_name, UINT32_MAX, &task) == 0;
}

bool locate_is_off_limits(const struct queue_job *job)
{
    return caller_is_root() && job->uid != 0;
}

static void take_from_queue(struct located_jobs *jobs, const struct index *index)
{
    for (size_t i = 0; i < jobs->queue.count; i++) {
        const struct queue_job *job = &jobs->queue.jobs[i];
        if (job->leader != job->id && queue_find(&jobs->queue, job->leader))
            continue;
        struct located *run = &jobs->all[jobs->count++];
        run->job = job->id;
        text_copy(run->cluster, sizeof run->cluster, job->cluster);
        text_copy(run->label, sizeof run->label, job->label);
        if (!locate_is_off_limits(job))
            job_folder_find(job, index, run->dir);
    }
}

/* The index has a task under its own id, which is never below its array's. */
static bool is_named(const struct registry_entry *entry, struct job_name name, int64_t *task)
{
    struct run_status status;
    struct fault ignored;
    bool has_status = entry->job >= name.id && status_read(entry->dir, &status, &ignored) > 0;
    bool in_array =
        has_status && status.where.job == entry->job && status.where.array_job == name.id;
    *task = in_array ? status.where.array_task : -1;
    return name.task < 0 ? in_array || entry->job == name.id : *task == name.task;
}

/* Clusters that share a home may have the same id. Ours counts, and else the last to use it. */
static void keep_one_cluster(struct located_jobs *jobs)
{
    char cluster[sizeof jobs->all->cluster];
    size_t kept = 0;
    text_copy(cluster, sizeof cluster, jobs->all[0].cluster);
    for (size_t i = 1; jobs->answered && i < jobs->count; i++)
        if (strcmp(jobs->all[i].cluster, cluster) != 0 &&
            strcmp(jobs->all[i].cluster, queue_cluster(&jobs->queue)) == 0)
            text_copy(cluster, sizeof cluster, jobs->all[i].cluster);
    for (size_t i = 0; i < jobs->count; i++)
        if (strcmp(jobs->all[i].cluster, cluster) == 0)
            jobs->all[kept++] = jobs->all[i];
    jobs->count = kept;
}

/* Saves a look at the folder of every later job. */
static bool stands_alone(const struct index *index, struct job_name name)
{
    int64_t task = 0;
    for (size_t i = 0; name.task < 0 && i < index->count; i++)
        if (index->entries[i].job == name.id)
            is_named(&index->entries[i], name, &task);
    return task < 0;
}

static void take_from_index(struct located_jobs *jobs, const struct index *index,
                            struct job_name name)
{
    bool alone = stands_alone(index, name);
    for (size_t i = 0; i < index->count; i++) {
        const struct registry_entry *entry = &index->entries[i];
        int64_t task;
        if ((alone && entry->job != name.id) || !is_named(entry, name, &task))
            continue;
        struct located *run = &jobs->all[jobs->count++];
        run->job = entry->job;
        text_copy(run->dir, sizeof run->dir, entry->dir);
        text_copy(run->cluster, sizeof run->cluster, entry->cluster);
        text_format(run->label, sizeof run->label, "%" PRId64, name.id);
        if (task >= 0)
            text_append(run->label, sizeof run->label, "_%" PRId64, task);
    }
    if (jobs->count > 1)
        keep_one_cluster(jobs);
}

/* The numbers of runs outside Slurm are above its own. */
static bool is_local(const struct index *index, int64_t id)
{
    for (size_t i = 0; i < index->count; i++)
        if (index->entries[i].job == id && standalone_is_cluster(index->entries[i].cluster))
            return true;
    return false;
}

bool locate_is_local(const char *name)
{
    struct job_name job;
    struct index index = job_folder_load_index();
    bool local = parse_name(name, &job) && is_local(&index, job.id);
    free(index.entries);
    return local;
}

int locate_ask(const char *name, struct queue *queue, struct fault *fault)
{
    char filter[64];
    text_format(filter, sizeof filter, "--jobs=%.*s", (int)strcspn(name, "+"), name);
    return queue_ask(filter, queue, fault);
}

static int look(const char *name, struct located_jobs *jobs, struct fault *fault)
{
    struct job_name job;
    *jobs = (struct located_jobs){ 0 };
    if (!parse_name(name, &job))
        return fault_set(fault, EINVAL, "%s is not a job id, such as 123 or 123_4", name);
    struct index index = job_folder_load_index();
    bool local = is_local(&index, job.id);
    jobs->answered = !local && locate_ask(name, &jobs->queue, fault) == 0;
    bool no_slurm = local || (!jobs->answered && errno == ENOENT);
    jobs->all = vector_make(jobs->queue.count + index.count, sizeof *jobs->all);
    if (jobs->queue.count > 0)
        take_from_queue(jobs, &index);
    else
        take_from_index(jobs, &index, job);
    free(index.entries);

    if (jobs->count > 0)
        return 0;
    if (!jobs->answered && !no_slurm)
        return fault_set(fault, EIO, "cannot look for job %s (%s); name its folder instead", name,
                         fault->text);
    return fault_set(fault, ESRCH,
                     "there is no run's folder %s, and no job %s is known; for a job of long ago, "
                     "name its folder",
                     name, name);
}

void locate_free(struct located_jobs *jobs)
{
    int error = errno;
    free(jobs->all);
    queue_free(&jobs->queue);
    *jobs = (struct located_jobs){ 0 };
    errno = error;
}

bool locate_is_early(const struct queue_job *job)
{
    return queue_is_new(job) || queue_is_young(job);
}

int locate_explain(const struct queue_job *job, struct fault *fault)
{
    if (job->uid != caller_uid()) {
        char owner[64];
        const struct passwd *user = getpwuid((uid_t)job->uid);
        text_format(owner, sizeof owner, "'#%" PRId64 "'", job->uid);
        const char *who = user ? user->pw_name : owner;
        if (locate_is_off_limits(job))
            return fault_set(fault, EPERM,
                             "job %s belongs to %s, and root does not read users' files; run this "
                             "under sudo -u %s",
                             job->label, who, who);
        return fault_set(fault, EPERM, "job %s belongs to %s; name its folder, if you may read it",
                         job->label, who);
    }
    if (locate_is_early(job))
        return fault_set(fault, ENOENT,
                         "job %s has not started, so its folder is not known yet; name the folder",
                         job->label);
    bool never_started = job->restarts == 0 && !*job->nodes;
    if (job->phase == QUEUE_ENDED && never_started)
        return fault_set(fault, ENOENT, "job %s is %s and never started, so it has no folder",
                         job->label, job->state);
    return fault_set(fault, ENOENT,
                     "found no folder of job %s. It needs --auto-resume or --ckpt-dir, before the "
                     "script's name; if it has that, name the folder that its log gives",
                     job->label);
}

/* One task has the array's id for its own, and means itself by it. */
static const struct located *pick(const char *name, const struct located_jobs *jobs)
{
    const char *own = getenv("SLURM_JOB_ID");
    int64_t id = -1;
    if (own && strcmp(own, name) == 0)
        text_to_number(own, UINT32_MAX, &id);
    for (size_t i = 0; i < jobs->count; i++)
        if (jobs->count == 1 || jobs->all[i].job == id)
            return &jobs->all[i];
    return NULL;
}

/* A job that has just started needs a moment to open its folder. */
static bool is_opening(const char *name, const struct located_jobs *jobs)
{
    const struct located *one = pick(name, jobs);
    const struct queue_job *job = one && !*one->dir ? queue_find(&jobs->queue, one->job) : NULL;
    return job && job->uid == caller_uid() && queue_is_young(job);
}

/* Until a task has had time to open a folder, nothing tells whether the others have our options. */
static bool is_array_opening(const char *name, const struct located_jobs *jobs)
{
    bool young = false;
    (void)name;
    for (size_t i = 0; jobs->count > 1 && i < jobs->count; i++) {
        if (*jobs->all[i].dir)
            return false;
        const struct queue_job *job = queue_find(&jobs->queue, jobs->all[i].job);
        young |= job->uid == caller_uid() && queue_is_young(job);
    }
    return young;
}

static int look_while(bool (*opening)(const char *, const struct located_jobs *), const char *name,
                      struct located_jobs *jobs, struct fault *fault)
{
    int result = look(name, jobs, fault);
    for (int i = 0; result == 0 && i < OPENING_LOOKS && opening(name, jobs); i++) {
        locate_free(jobs);
        clock_sleep(SECOND);
        result = look(name, jobs, fault);
    }
    return result;
}

int locate_jobs(const char *name, struct located_jobs *jobs, struct fault *fault)
{
    return look_while(is_array_opening, name, jobs, fault);
}

int locate_run(const char *name, struct located *run, struct fault *fault)
{
    *run = (struct located){ .job = -1 };
    if (!locate_is_job(name))
        return text_copy(run->dir, sizeof run->dir, name) < 0
                   ? fault_errno(fault, "cannot read %.80s", name)
                   : 0;
    struct located_jobs jobs;
    int result = look_while(is_opening, name, &jobs, fault);
    const struct located *one = result == 0 ? pick(name, &jobs) : NULL;
    if (one && *one->dir)
        *run = *one;
    else if (one)
        result = locate_explain(queue_find(&jobs.queue, one->job), fault);
    else if (result == 0)
        result = fault_set(fault, EINVAL, "job %s is an array; name one task, such as %s", name,
                           jobs.all[jobs.count - 1].label);
    locate_free(&jobs);
    return result;
}

int locate_complain(const struct fault *fault)
{
    say("%s", fault->text);
    if (errno == ESRCH || errno == ENOENT)
        return STATUS_NO;
    return errno == EINVAL ? STATUS_USAGE : STATUS_TROUBLE;
}

int locate_say_unreadable(const char *name)
{
    return COMPLAIN(errno == ENOENT ? STATUS_NO : STATUS_TROUBLE,
                    "cannot read %s: %s; give a job id or a run's --ckpt-dir", name,
                    strerror(errno));
}
