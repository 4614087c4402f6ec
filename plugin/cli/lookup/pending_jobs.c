/* Tells of the jobs that a folder cannot yet know of. */
#include "cli/lookup/pending_jobs.h"

#include <stdlib.h>

#include "cli/lookup/job_folder.h"
#include "slurmtools/queue.h"
#include "util/say.h"

static bool awaits_folder(const struct queue_job *job, const struct index *index)
{
    char dir[PATH_MAX];
    if (!job->batch)
        return false;
    return queue_is_new(job) || (queue_is_young(job) && !job_folder_find(job, index, dir));
}

void pending_jobs_mention(void)
{
    struct fault ignored;
    struct queue queue;
    if (queue_ask_mine(&queue, &ignored) == 0) {
        struct index index = job_folder_load_index();
        size_t left = queue.count;
        while (left > 0 && !awaits_folder(&queue.jobs[left - 1], &index))
            left--;
        if (left > 0)
            say("your job %s has yet to open a folder; if you mean such a job, name it by its id",
                queue.jobs[left - 1].label);
        free(index.entries);
    }
    queue_free(&queue);
}
