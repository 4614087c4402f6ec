/* What we ask of Slurm about the cluster and the job. Runs as the job's user. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cluster/backend.h"
#include "cluster/libslurm.h"
#include "slurmtools/tracker.h"
#include "util/text.h"

#define STRETCHES_FROM "25.05.3"

static bool has_database;

static int fail(struct fault *fault, int error)
{
    static const int refusals[] = { ESLURM_DISABLED, ESLURM_BATCH_ONLY, ESLURM_ACCESS_DENIED,
                                    ESLURM_NOT_SUPPORTED, ESLURM_NOT_HET_JOB_LEADER };
    int kind = error == ESLURM_INVALID_JOB_ID ? ESRCH : EAGAIN;
    for (size_t i = 0; i < COUNT_OF(refusals); i++)
        kind = error == refusals[i] ? EPERM : kind;
    return fault_set(fault, kind, "%s", slurm_strerror(error));
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/* The controller leaves this setting out of its answer. The second place is a configless node's. */
static bool cgroup_signals_children(const char *controllers_conf)
{
    const char *places[] = { getenv("SLURM_CONF"), "/run/slurm/conf/slurm.conf", controllers_conf };
    int signals = -1;
    for (size_t i = 0; i < COUNT_OF(places) && signals < 0; i++)
        signals = tracker_signals_children(places[i]);
    return signals > 0;
}

static int64_t number_in(const char *settings, const char *key, int64_t otherwise)
{
    const char *found = strcasestr(or_empty(settings), key);
    return found ? strtol(found + strlen(key), NULL, 10) : otherwise;
}

/* The weights of partitions and QOS only part the jobs into classes. */
static bool ranks_by_age(const slurm_conf_t *conf)
{
    uint64_t others =
        (uint64_t)conf->priority_weight_fs + conf->priority_weight_js + conf->priority_weight_assoc;
    return strstr(or_empty(conf->priority_type), "multifactor") &&
           conf->priority_weight_age > others;
}

static int load(struct cluster *cluster, struct fault *fault)
{
    static bool initialised;
    if (!initialised)
        slurm_init(NULL);
    initialised = true;
    slurm_conf_t *conf;
    if (slurm_load_ctl_conf(0, &conf) != SLURM_SUCCESS)
        return fail(fault, errno);
    const char *communication = or_empty(conf->comm_params);
    *cluster = (struct cluster){
        .kill_wait = conf->kill_wait * SECOND,
        .node_timeout = conf->slurmd_timeout * SECOND,
        .requeue_delay = (1 + number_in(conf->sched_params, "requeue_delay=",
                                        number_in(conf->authinfo, "cred_expire=", 120))) *
                         SECOND,
        .signals_reach_all = !strstr(or_empty(conf->proctrack_type), "cgroup") ||
                             cgroup_signals_children(conf->slurm_conf),
        .tracks_by_group = strstr(or_empty(conf->proctrack_type), "pgid") != NULL,
        .preempts_by_partition = strstr(or_empty(conf->preempt_type), "partition_prio") != NULL,
        .listens_on_one_address = strcasestr(communication, "NoInAddrAny") != NULL,
        .appends_to_logs = conf->job_file_append != 0,
        .preempts = conf->preempt_mode != PREEMPT_MODE_OFF,
        .stretches = strverscmp(or_empty(conf->version), STRETCHES_FROM) >= 0,
        .ranks_by_age = ranks_by_age(conf),
        .has_ipv6 = strcasestr(communication, "EnableIPv6") != NULL,
    };
    has_database = strstr(or_empty(conf->accounting_storage_type), "slurmdbd") != NULL;
    text_copy(cluster->name, sizeof cluster->name, or_empty(conf->cluster_name));
    if (conf->srun_port_range)
        memcpy(cluster->ports, conf->srun_port_range, sizeof cluster->ports);
    slurm_free_ctl_conf(conf);
    return 0;
}

static enum job_state state_from(uint32_t state)
{
    switch (state & JOB_STATE_BASE) {
    case JOB_RUNNING:
        return JOB_IS_RUNNING;
    case JOB_SUSPENDED:
        return JOB_IS_SUSPENDED;
    case JOB_PENDING:
        return JOB_IS_REQUEUED;
    case JOB_TIMEOUT:
        return JOB_IS_TIMED_OUT;
    case JOB_PREEMPTED:
        return JOB_IS_PREEMPTED;
    case JOB_NODE_FAIL:
        return JOB_IS_NODE_FAILED;
    default:
        return JOB_IS_CANCELLED;
    }
}

/* A heterogeneous job ends when the first of its parts does. */
static void narrow(struct job_view *view, const slurm_job_info_t *job)
{
    /* A preemption that only suspends the job leaves its time in the record for good. */
    bool in_grace = job->preempt_time > job->suspend_time;
    bool limited = job->time_limit != INFINITE && job->time_limit != NO_VAL;
    enum job_state state = state_from(job->job_state);
    view->in_grace |= in_grace;
    if (limited)
        view->length = clock_earlier(view->length, job->time_limit * MINUTE);
    if ((limited || in_grace) && state == JOB_IS_RUNNING)
        view->end = clock_earlier(view->end, job->end_time * SECOND);
    if (view->state == JOB_IS_RUNNING && (state == JOB_IS_TIMED_OUT || state == JOB_IS_PREEMPTED))
        view->state = state;
}

/* The count of all types together, from a list such as "cpu=8,gres/gpu=4,gres/gpu:a100=4". Slurm
 * lists GPUs there only where it accounts for them; the other list, such as "gpu:a100:4", is filled
 * in anywhere. */
static uint32_t count_gpus(const slurm_job_info_t *job)
{
    int64_t count = number_in(job->tres_alloc_str, "gres/gpu=", -1);
    if (count >= 0)
        return (uint32_t)count;
    char list[1024];
    count = 0;
    text_copy(list, sizeof list, or_empty(job->gres_total));
    for (char *rest = list, *item; (item = strtok_r(rest, ",", &rest));) {
        if (text_starts_with(item, "gpu:") || text_starts_with(item, "gres:gpu:") ||
            text_starts_with(item, "gres/gpu:"))
            count += strtol(strrchr(item, ':') + 1, NULL, 10);
    }
    return (uint32_t)count;
}

/* The nodes of a completing job are those that Slurm still waits for. */
static bool has_left_its_host(const slurm_job_info_t *job)
{
    if (state_from(job->job_state) != JOB_IS_REQUEUED || job->fed_origin_str)
        return false;
    return !(job->job_state & JOB_COMPLETING) ||
           (job->batch_host && !nodes_is_in(job->batch_host, or_empty(job->nodes)));
}

static void describe(struct job_record *record, const slurm_job_info_t *job)
{
    enum job_state state = state_from(job->job_state);
    uint32_t base = job->job_state & JOB_STATE_BASE;
    bool given_back = base == JOB_COMPLETE || base == JOB_FAILED || base == JOB_OOM;
    *record = (struct job_record){
        .view = { .state = state, .given_back = given_back, .end = NEVER, .length = NEVER },
        .completing = (job->job_state & JOB_COMPLETING) != 0,
        .has_left_its_host = has_left_its_host(job),
        .waits_or_runs = state <= JOB_IS_REQUEUED,
        .held = job->priority == 0,
        .begin = job->eligible_time,
        .is_batch = job->batch_flag != 0,
        .requeueable = job->requeue != 0,
        .has_one_node = job->num_nodes == 1 && !job->het_job_id,
        .is_heterogeneous = job->het_job_id != 0,
        .is_guest = job->fed_origin_str && strcmp(job->fed_origin_str, or_empty(job->cluster)) != 0,
        .time_min = job->time_min == NO_VAL ? 0 : job->time_min * MINUTE,
        .backfilled = (job->bitflags & BACKFILL_SCHED) != 0,
        .in_array = job->array_job_id && job->array_task_id != NO_VAL,
        .array_id = job->array_job_id,
        .task_id = job->array_task_id,
        .throttle = job->array_max_tasks,
        .restarts = job->restart_cnt,
        .user = job->user_id,
        .node_count = job->num_nodes,
        .submitted = job->submit_time,
        .started = job->start_time,
        .gpus = count_gpus(job),
    };
    text_copy(record->name, sizeof record->name, or_empty(job->name));
    text_copy(record->work_dir, sizeof record->work_dir, or_empty(job->work_dir));
    text_copy(record->partition, sizeof record->partition, or_empty(job->partition));
    text_copy(record->qos, sizeof record->qos, or_empty(job->qos));
    text_copy(record->account, sizeof record->account, or_empty(job->account));
    text_copy(record->reservation, sizeof record->reservation, or_empty(job->resv_name));
    text_copy(record->features, sizeof record->features, or_empty(job->features));
    text_copy(record->per_node, sizeof record->per_node, or_empty(job->tres_per_node));
    text_copy(record->cluster, sizeof record->cluster, or_empty(job->cluster));
    text_copy(record->origin, sizeof record->origin, or_empty(job->fed_origin_str));
    text_copy(record->nodes, sizeof record->nodes, or_empty(job->nodes));
    record->comment_is_whole =
        text_copy(record->comment, sizeof record->comment, or_empty(job->comment)) == 0;
    record->lists_are_whole =
        text_copy(record->excluded, sizeof record->excluded, or_empty(job->exc_nodes)) == 0 &&
        text_copy(record->required, sizeof record->required, or_empty(job->req_nodes)) == 0;
}

/* For an array's own id, or a heterogeneous job's, Slurm answers with several records. Without
 * SHOW_LOCAL, each call would first ask about the federation. */
static int load_here(uint32_t id, struct job_record *record, struct fault *fault)
{
    job_info_msg_t *reply;
    msec_t asked_at = clock_now();
    if (slurm_load_job(&reply, id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return fail(fault, errno);
    clock_follow(reply->last_update, asked_at); /* in this answer it is the time of the packing */
    const slurm_job_info_t *end = reply->job_array + reply->record_count;
    const slurm_job_info_t *own = reply->job_array;
    while (own < end && ID_OF(own) != id)
        own++;
    bool found = own < end;
    if (found)
        describe(record, own);
    for (const slurm_job_info_t *job = reply->job_array; found && job < end; job++) {
        if (job == own || job->het_job_id == id)
            narrow(&record->view, job);
    }
    slurm_free_job_info_msg(reply);
    return found ? 0 : fail(fault, ESLURM_INVALID_JOB_ID);
}

static int update(uint32_t id, job_desc_msg_t *change, struct fault *fault)
{
    ID_OF(change) = id;
    return slurm_update_job(change) == SLURM_SUCCESS ? 0 : fail(fault, errno);
}

static int set_requeueable(uint32_t id, bool requeueable, struct fault *fault)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.requeue = requeueable;
    return update(id, &change, fault);
}

static void take_origin(struct job_record *record, const struct origin *origin)
{
    record->view.state = state_from(origin->state);
    record->waits_or_runs = record->view.state <= JOB_IS_REQUEUED;
    record->restarts = origin->restarts;
}

/* The guest for which we have sent a requeue, whether or not that was answered. */
static _Atomic uint32_t requeued_guest;

/* A request whose answer timed out may yet be served. Once the job is seen to be cancelled, the
 * origin is made to refuse that, and is asked again whether it was in time. */
static bool ask_origin_finally(uint32_t id, const struct job_record *record, struct origin *origin)
{
    struct fault ignored;
    if (!federation_ask_origin(id, origin))
        return false;
    if (record->view.state != JOB_IS_CANCELLED || origin->restarts > record->restarts)
        return true;
    set_requeueable(id, false, &ignored);
    return federation_ask_origin(id, origin);
}

/* Only a guest's origin knows of a requeue; here the job looks cancelled. A requeue of ours cannot
 * be made to yield to a cancel that came first, so that is looked for, and made again. */
static int consult_origin(uint32_t id, struct job_record *record, struct fault *fault)
{
    struct origin origin;
    bool ours = requeued_guest == id;
    if (ours && !ask_origin_finally(id, record, &origin))
        return fault_set(fault, EAGAIN, "no word from cluster %s", record->origin);
    if (!ours && !federation_ask_origin(id, &origin))
        return 0;
    if (origin.restarts <= record->restarts)
        return 0;
    if (ours && state_from(origin.state) == JOB_IS_REQUEUED &&
        federation_was_cancelled(id, record)) {
        if (federation_cancel(id, &origin) != SLURM_SUCCESS)
            return fault_set(fault, EAGAIN, "cannot cancel it on cluster %s: %s", record->origin,
                             slurm_strerror(errno));
        origin.state = JOB_CANCELLED;
    }
    take_origin(record, &origin);
    return 0;
}

static int load_job(uint32_t id, struct job_record *record, struct fault *fault)
{
    struct origin origin;
    if (load_here(id, record, fault) == 0)
        return record->is_guest && !record->waits_or_runs ? consult_origin(id, record, fault) : 0;
    if (errno != ESRCH)
        return -1;
    /* A guest that has left is forgotten here at once. */
    if (!cluster_is_federated(id) || !federation_ask_origin(id, &origin))
        return fail(fault, ESLURM_INVALID_JOB_ID);
    *record = (struct job_record){ .view = { .end = NEVER, .length = NEVER }, .is_guest = true };
    take_origin(record, &origin);
    return 0;
}

/* This call, unlike that for a job's record, refuses a hidden job in other words than an unknown
 * one. */
static int hides_job(uint32_t id, struct fault *fault)
{
    resource_allocation_response_msg_t *reply = NULL;
    if (slurm_allocation_lookup(id, &reply) == SLURM_SUCCESS) {
        slurm_free_resource_allocation_response_msg(reply);
        return 1;
    }
    if (errno == ESLURM_INVALID_JOB_ID || errno == ESLURM_ALREADY_DONE)
        return 0;
    return errno == ESLURM_ACCESS_DENIED || errno == ESLURM_JOB_PENDING ? 1 : fail(fault, errno);
}

static int allow_requeue(uint32_t id, struct fault *fault)
{
    return set_requeueable(id, true, fault);
}

int nodes_set_excluded(uint32_t id, const char *nodes, struct fault *fault)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.exc_nodes = (char *)nodes;
    return update(id, &change, fault);
}

static int set_comment(uint32_t id, const char *comment, struct fault *fault)
{
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.comment = (char *)comment;
    return update(id, &change, fault);
}

static const char *recorded_state(uint32_t id, const char *cluster, int64_t started)
{
    switch (has_database ? database_read_row(id, cluster, started) : JOB_END) {
    case JOB_NODE_FAIL:
        return "NODE_FAIL";
    case JOB_PREEMPTED:
        return "PREEMPTED";
    case JOB_TIMEOUT:
        return "TIMEOUT";
    case JOB_REQUEUE:
        return "REQUEUED";
    default:
        return NULL;
    }
}

static int hasten(uint32_t id, const struct job_record *record, msec_t gap, struct fault *fault)
{
    msec_t now = clock_wall();
    if (record->view.state != JOB_IS_REQUEUED || record->held || record->begin * SECOND > now)
        return 0;
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    /* In whole seconds: as near `gap` as may be without passing it, but 2 s at least. */
    change.begin_time = (now + (gap > 3 * SECOND ? gap : 3 * SECOND)) / SECOND;
    return update(id, &change, fault);
}

/* By number, since a requeue by name would take every task of an array. */
static int requeue(uint32_t id, uint32_t flags, struct job_record *record, struct fault *fault)
{
    if (slurm_requeue(id, flags) != SLURM_SUCCESS && errno != ESLURM_JOB_PENDING)
        return fail(fault, errno);
    return load_job(id, record, fault);
}

/* scancel cannot change these states, so a requeue cannot race with it. */
static bool was_interrupted(const struct job_record *record)
{
    enum job_state state = record->view.state;
    return state == JOB_IS_TIMED_OUT || state == JOB_IS_PREEMPTED || state == JOB_IS_NODE_FAILED;
}

/* The request goes to the job's origin, where a job that runs elsewhere counts as pending: with
 * JOB_RUNNING nothing would happen. */
static int requeue_guest(uint32_t id, struct job_record *record, struct fault *fault)
{
    if (record->view.state <= JOB_IS_SUSPENDED || was_interrupted(record)) {
        requeued_guest = id;
        if (slurm_requeue(id, 0) != SLURM_SUCCESS && errno != ESLURM_JOB_PENDING)
            return fail(fault, errno);
    }
    return consult_origin(id, record, fault);
}

static int requeue_attempt(uint32_t id, uint32_t restarts, struct job_record *record,
                           struct fault *fault)
{
    if (cluster_is_federated(id)) {
        if (load_here(id, record, fault) < 0)
            return -1;
        if (record->is_guest)
            return requeue_guest(id, record, fault);
    }
    /* Without JOB_RUNNING, a requeue that races with scancel would revive the job. With it, Slurm
     * reports success also when it does nothing, so the job is loaded afterwards. */
    if (requeue(id, JOB_RUNNING, record, fault) < 0)
        return -1;
    bool missed = was_interrupted(record) && record->restarts == restarts;
    return missed ? requeue(id, 0, record, fault) : 0;
}

const struct backend backend_slurm = {
    .load = load,
    .load_job = load_job,
    .node_has_died = nodes_has_died,
    .list_died = nodes_list_died,
    .recorded_state = recorded_state,
    .set_comment = set_comment,
    .partition = nodes_partition,
    .hides_job = hides_job,
    .allow_requeue = allow_requeue,
    .requeue = requeue_attempt,
    .hasten = hasten,
    .exclude = nodes_exclude,
};
