/* Works out what is fixed for the attempt. Runs as the job's user. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cluster/logs.h"
#include "config/folder.h"
#include "coordinator/coordinator.h"
#include "coordinator/digester.h"
#include "coordinator/files/go_on.h"
#include "coordinator/files/owner_check.h"
#include "coordinator/files/run_folder.h"
#include "coordinator/listener.h"
#include "launch/launch.h"
#include "protocol/variables.h"
#include "util/say.h"
#include "util/text.h"

#define SLURM_PATIENCE (10 * MINUTE)

static uint32_t number(const char *text)
{
    int64_t value = 0;
    text_to_number(text, UINT32_MAX, &value);
    return (uint32_t)value;
}

static int ask_slurm(struct job_record *job, struct fault *fault)
{
    msec_t end = clock_now() + SLURM_PATIENCE;
    for (bool first = true;; first = false) {
        if (cluster_load(&coordinator.cluster, fault) == 0 &&
            cluster_load_job(coordinator.plan.job, job, fault) == 0)
            return 0;
        if (errno != EAGAIN || clock_now() >= end)
            return fault_set(fault, errno,
                             "cannot read job %" PRIu32 " from Slurm: %s; submit it again",
                             coordinator.plan.job, fault->text);
        if (first)
            say("Slurm does not answer (%s); asking again", fault->text);
        clock_sleep(SECOND + coordinator.plan.seed % (2 * SECOND));
    }
}

/* A free-standing srun's allocations are different jobs, and one run. */
static void read_ticket(struct plan *plan, struct store_job *owner)
{
    char ticket[64];
    char *rest = ticket;
    text_copy(ticket, sizeof ticket, launch_value(VAR_RERUN));
    plan->attempt = number(strsep(&rest, ":"));
    if (plan->attempt > 0) {
        plan->first_job = number(strsep(&rest, ":"));
        owner->predecessor = number(strsep(&rest, ":"));
    }
}

/* The plugin has made sbatch append. Without it, the job's open mode cannot be changed any more. */
static void mind_log(const struct plan *plan)
{
    bool appends = *launch_value(LAUNCH_APPENDS) ||
                   (coordinator.cluster.appends_to_logs && !*launch_value(LAUNCH_TRUNCATES));
    if (appends || (!plan->below_script && !*launch_value(LAUNCH_BY_COMMAND)))
        return;
    bool guarded = logs_guard(plan->job, plan->attempt);
    if (!plan->settings.resume || plan->taking_over)
        return;
    if (guarded)
        say("a requeue would overwrite this job's log, so it is renamed first, to end in .%" PRIu32
            "; for one log, give sbatch --open-mode=append",
            plan->attempt);
    else if (!*launch_value(LAUNCH_BY_COMMAND))
        say("a requeue may overwrite this job's log; give sbatch --open-mode=append, or --%s",
            options_name(OPTION_RESUME));
    else
        say("a requeue may overwrite this job's log; give sbatch --open-mode=append");
}

static void prepare_requeue(const struct plan *plan, const struct job_record *job)
{
    struct fault fault;
    mind_log(plan);
    if (!plan->settings.resume || plan->taking_over)
        return;
    if (!job->requeueable && cluster_allow_requeue(plan->job, &fault) < 0)
        say("cannot make the job requeueable (%s), so it may not resume; ask your admin",
            fault.text);
    if (*launch_value(LAUNCH_SCRIPT) && coordinator.cluster.preempts)
        say("a preemption without grace would end the script, and us with it, before anything is "
            "saved; to prevent that, write: exec autoresume run ...");
}

static void choose_again(struct plan *plan, const struct job_record *job)
{
    bool srun = !strcmp(cluster_lead(), ROLE_SRUN);
    bool in_step = *launch_value(LAUNCH_IN_STEP);
    plan->attempt = job->restarts;
    plan->first_job = plan->job;
    plan->local = cluster_is_local();
    plan->below_script = srun && job->is_batch && !in_step;
    plan->ends_with_tasks = *launch_value(LAUNCH_OWN_ALLOCATION);
    plan->resume_by = RESUME_NEVER;
    if (*launch_value(LAUNCH_TERMINAL)) {
        plan->why_never = "a step with --pty is a session, which cannot be started again for you";
    } else if (in_step) {
        plan->why_never = "autoresume run was started inside a step, and not by a batch script";
    } else if (plan->ends_with_tasks || plan->local) {
        plan->resume_by = RESUME_BY_RERUN;
        read_ticket(plan, &coordinator.folders.job);
    } else if (!job->is_batch) {
        plan->why_never = "Slurm cannot requeue an allocation from salloc";
    } else {
        plan->resume_by = RESUME_BY_REQUEUE;
        prepare_requeue(plan, job);
    }
}

/* It has the fields of --ckpt-dir, but an array's task adds no folder to it. */
static int find_end_file(const char *pattern, struct folder_job names, struct fault *fault)
{
    char *until = coordinator.folders.until;
    char work_dir[VALUE_MAX] = "";
    char common[VALUE_MAX];
    for (const char *at = names.work_dir; *at; at++)
        text_append(work_dir, sizeof work_dir, "%s%c", strchr("\\*?[", *at) ? "\\" : "", *at);
    names.work_dir = work_dir;
    if (folder_expand(pattern, &names, until, common, fault) < 0)
        return -1;
    return names.in_array && !folder_field(pattern, "ja") ? text_copy(until, VALUE_MAX, common) : 0;
}

static int find_folder(struct plan *plan, const struct job_record *job, struct fault *fault)
{
    struct folders *folders = &coordinator.folders;
    const char *from = plan->settings.from;
    struct folder_job names = { .work_dir = job->work_dir,
                                .name = job->name,
                                .id = plan->first_job,
                                .in_array = job->in_array,
                                .array_id = job->array_id,
                                .task_id = job->task_id };
    if (*launch_value(LAUNCH_WORK_DIR))
        names.work_dir = launch_value(LAUNCH_WORK_DIR);
    text_copy(folders->work_dir, sizeof folders->work_dir, names.work_dir);
    folder_find_user(&names);
    if (run_folder_choose(plan, folders, job, &names, fault) < 0)
        return -1;
    if (!strcmp(from, "latest") || !strcmp(from, "none"))
        text_copy(folders->from, sizeof folders->from, from);
    else if (folder_absolute(from, &names, folders->from, fault) < 0)
        return -1;
    if (*plan->settings.until && find_end_file(plan->settings.until, names, fault) < 0)
        return -1;
    go_on_write(plan, job, &names, folders->from);
    return 0;
}

static int make_contact(struct plan *plan, const struct job_record *job, struct fault *fault)
{
    struct contact *contact = &plan->contact;
    if (*contact->port)
        return 0;
    if (text_random(contact->secret, sizeof contact->secret) < 0 ||
        text_random(contact->proof, sizeof contact->proof) < 0)
        return fault_errno(fault, "cannot get random numbers");
    /* An srun may be on a login node, however few nodes its job has. */
    bool lead_is_in_job = strcmp(cluster_lead(), ROLE_SRUN) != 0 || *launch_value(LAUNCH_SCRIPT);
    bool local = lead_is_in_job && (job->has_one_node || plan->after_oom);
    return text_copy(contact->host, sizeof contact->host, local ? CONTACT_LOOPBACK : CONTACT_SRUN);
}

static void note(void *context, const char *line)
{
    (void)context;
    actions_say(line);
}

static void prepare_folders(const struct plan *plan, const struct job_record *job)
{
    struct folders *folders = &coordinator.folders;
    folders->plan = plan;
    folders->cluster = &coordinator.cluster;
    folders->tell = actions_tell;
    folders->hooks = (struct store_hooks){
        .alive = owner_check_is_alive, .note = note, .context = folders, .check = digester_check
    };
    folders->submission = (struct submission){ .token = launch_value(LAUNCH_SUBMISSION),
                                               .pattern = plan->settings.pattern,
                                               .task = job->in_array ? (int64_t)job->task_id : -1 };
    folders->job.id = plan->job;
    folders->job.attempt = plan->attempt;
    folders->job.stamp = job->submitted;
    /* A federation's job is the same one on whichever cluster an attempt runs. */
    text_copy(folders->job.cluster, sizeof folders->job.cluster,
              job->is_guest ? job->origin : coordinator.cluster.name);
}

int plan_make(struct job_record *job, struct fault *fault)
{
    struct plan *plan = &coordinator.plan;
    const struct cluster *cluster = &coordinator.cluster;
    plan->job = number(launch_value(LAUNCH_JOB));
    plan->generation = number(launch_value(LAUNCH_GENERATION));
    bool same_agent = contact_parse(&plan->contact, getenv(VAR_CONTACT)) == 0;
    plan->after_oom = *launch_value(LAUNCH_AFTER_OOM);
    plan->taking_over = same_agent || plan->after_oom;
    plan->seed = (uint32_t)clock_wall() * 2654435761U ^ (uint32_t)getpid();
    text_copy(plan->node, sizeof plan->node, launch_value(LAUNCH_NODE));
    if (ask_slurm(job, fault) < 0 || settings_read(plan, job, fault) < 0)
        return -1;

    /* A requeue that has already happened has counted the next attempt. */
    uint32_t own = number(launch_value(LAUNCH_ATTEMPT));
    if (same_agent && job_view_runs(&job->view) && job->restarts > own)
        return fault_set(fault, ECANCELED, "a later attempt of this job has begun");
    if (same_agent && !*launch_value(LAUNCH_OWN_ALLOCATION))
        job->restarts = own;
    else if (job->view.state == JOB_IS_REQUEUED && job->restarts > 0)
        job->restarts--;
    if (plan->after_oom) /* the cause is known, and there is no time for a probe */
        job->gpus = 0;
    coordinator.restarts = job->restarts;
    choose_again(plan, job);
    plan->signals_reach_all = cluster->signals_reach_all;
    plan->tracks_by_group = cluster->tracks_by_group;
    plan->kill_wait = cluster->kill_wait;
    plan->node_timeout = cluster->node_timeout;
    plan->nodes = job->node_count;
    if (plan->fast_requeue >= cluster->requeue_delay)
        plan->fast_requeue = TIME_OFF;
    plan->grace = NEVER;
    text_copy(coordinator.partition, sizeof coordinator.partition, job->partition);
    prepare_folders(plan, job);
    if (find_folder(plan, job, fault) < 0 || make_contact(plan, job, fault) < 0)
        return -1;
    coordinator.listener = listener_open(cluster, &plan->contact, fault);
    return coordinator.listener < 0 ? -1 : 0;
}
