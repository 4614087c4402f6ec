/* Turns what the user typed, a job id or a folder, into a run's folder. */
#ifndef CLI_LOOKUP_LOCATE_H
#define CLI_LOOKUP_LOCATE_H

#include <dirent.h>

#include "cli/lookup/job_folder.h"

struct located {
    char dir[PATH_MAX]; /* as typed, if a folder was; it need not exist */
    int64_t job;        /* the id in the folder's records (for 123_4, the task's own), or -1 */
    char cluster[128];  /* or empty */
    char label[48];     /* as squeue shows the job, or empty */
};

/* 123, 123_4 and 123+0 are job ids, unless a run's folder has that name. */
bool locate_is_job(const char *name);

/* For scandir: whether it is named as the folder of an array's task is. */
int locate_is_task(const struct dirent *entry);

/* Finds one run. Fails with ESRCH if there is no such job, ENOENT if it has no folder, EINVAL for a
 * whole array, and EPERM if root names another user's job. */
int locate_run(const char *name, struct located *run, struct fault *fault);

/* Says why a call here has just failed, and returns the exit status for it. */
int locate_complain(const struct fault *fault);

/* The same, by errno, for a folder that the user named. */
int locate_say_unreadable(const char *name);

/* All that a job id stands for: the tasks of an array, or the one job. */
struct located_jobs {
    struct located *all; /* `dir` is empty for a job that has no folder that we can find */
    size_t count;
    struct queue queue; /* Slurm's records of them */
    bool answered;      /* whether Slurm did */
};

/* Fails with ESRCH if there is none. The caller frees them after a failure too. */
int locate_jobs(const char *name, struct located_jobs *jobs, struct fault *fault);
void locate_free(struct located_jobs *jobs);

/* Whether it is the number of one of the caller's runs outside Slurm. */
bool locate_is_local(const char *name);

/* Slurm's records of all that a job id stands for. */
int locate_ask(const char *name, struct queue *queue, struct fault *fault);

/* Whether the caller is root, and the job another user's. */
bool locate_is_off_limits(const struct queue_job *job);

/* Whether a job of Slurm's may have yet to open its folder. */
bool locate_is_early(const struct queue_job *job);

/* Says why a job of Slurm's has no folder. Returns -1, with ENOENT or EPERM. */
int locate_explain(const struct queue_job *job, struct fault *fault);

#endif
