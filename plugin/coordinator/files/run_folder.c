/* Chooses the run's folder. Runs as the job's user.
 *
 * A name with the job's id in it is meant to be this job's alone. But clusters that share a home
 * have the same ids, and a cluster's may be reset. A later job then has ID.2, ID.3 and so on. */
#include "coordinator/files/run_folder.h"

#include <errno.h>

#include "coordinator/files/storage.h"
#include "launch/launch.h"
#include "store/base/folder.h"
#include "util/say.h"
#include "util/text.h"

#define DELETED_MAX 8 /* folders in a row, beyond which ours is not looked for */

static enum whose judge(const char *pattern, const struct folder_job *names,
                        const struct store_job *job, char dir[VALUE_MAX], struct fault *fault)
{
    char common[VALUE_MAX];
    if (folder_expand(pattern, names, dir, common, fault) < 0)
        return names->namesake ? WHOSE_NOBODYS : WHOSE_UNKNOWN;
    return submission_judge(dir, job, launch_value(LAUNCH_SUBMISSION), fault);
}

/* Of two that both may be ours, the earlier was there when we came. */
static int pass_namesakes(const struct plan *plan, struct folder_job *names,
                          const struct store_job *job, struct fault *fault)
{
    char dir[VALUE_MAX];
    char taken[VALUE_MAX] = "";
    struct folder_job tried = *names;
    bool chosen = false;
    for (int unused = 0; unused <= DELETED_MAX; tried.namesake++) {
        enum whose whose = judge(plan->settings.dir, &tried, job, dir, fault);
        if (whose == WHOSE_UNKNOWN)
            return -1;
        if (whose == WHOSE_OURS || (whose == WHOSE_NOBODYS && !chosen))
            names->namesake = tried.namesake;
        if (whose == WHOSE_ANOTHERS && !tried.namesake)
            text_copy(taken, sizeof taken, dir);
        chosen |= whose != WHOSE_ANOTHERS;
        unused = whose == WHOSE_NOBODYS ? unused + 1 : 0;
    }
    if (*taken && !plan->taking_over)
        say("%s holds the run of another job with this id, so this job has a folder of its own; to "
            "continue that run, name its folder with --ckpt-dir",
            taken);
    return 0;
}

/* A task has a folder below the one that is named, unless that is its run's own already. */
static int find_own_task(struct plan *plan, const struct folder_job *names, char *common,
                         struct fault *fault)
{
    enum whose whose = submission_judge_task(common, names->task_id, fault);
    if (whose == WHOSE_OURS) {
        text_copy(plan->dir, sizeof plan->dir, common);
        *common = '\0';
    }
    return whose == WHOSE_UNKNOWN ? -1 : 0;
}

struct choice {
    struct plan *plan;
    struct folder_job *names;
    struct store_job job;
    char *common;
};

static int choose(void *context, struct fault *fault)
{
    struct choice *choice = context;
    struct plan *plan = choice->plan;
    struct folder_job *names = choice->names;
    const char *pattern = plan->settings.dir;
    names->namesake = 0;
    if (folder_field(pattern, "jA") && pass_namesakes(plan, names, &choice->job, fault) < 0)
        return -1;
    if (folder_expand(pattern, names, plan->dir, choice->common, fault) < 0)
        return -1;
    bool is_appended = names->in_array && !folder_field(pattern, "ja");
    return is_appended ? find_own_task(plan, names, choice->common, fault) : 0;
}

int run_folder_choose(struct plan *plan, struct folders *folders, const struct job_record *record,
                      struct folder_job *names, struct fault *fault)
{
    struct choice choice = { plan, names, folders->job, folders->common };
    choice.job.id = plan->first_job;
    if (plan->taking_over || record->view.state == JOB_IS_REQUEUED)
        choice.job.stamp = 0; /* a requeue changes it */
    if (storage_retry(choose, &choice, record->view.length, say, fault) >= 0)
        return 0;
    if (!folder_may_recover(errno))
        return -1;
    return fault_set(fault, errno,
                     "%s. The script is not run; if it has run before, autoresume status will say "
                     "how to go on",
                     fault->text);
}
