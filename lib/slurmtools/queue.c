/* Reads Slurm's records of jobs from squeue. Runs as whoever calls it.
 *
 * A job's name may hold any separator, so each field ends in a random mark. The format goes in a
 * variable, where other users cannot read the mark. --json would need a plugin that sites may lack,
 * and its fields change with each release. */
#include "slurmtools/queue.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "process/caller.h"
#include "slurmtools/tool.h"
#include "util/text.h"

#define MARK_SIZE 26
#define NO_SUCH_JOB "Invalid job id"
#define SLOW_FAILURE (5 * SECOND)
#define YOUTH (15 * SECOND)
#define CLOCK_SLACK (10 * MINUTE)

enum field {
    FIELD_ID,
    FIELD_LABEL,
    FIELD_ARRAY,
    FIELD_TASK,
    FIELD_LEADER,
    FIELD_UID,
    FIELD_GID,
    FIELD_STATE,
    FIELD_RESTARTS,
    FIELD_BATCH,
    FIELD_SUBMITTED,
    FIELD_STARTED,
    FIELD_TRES,
    FIELD_GRES,
    FIELD_NODE_COUNT,
    FIELD_CLUSTER,
    FIELD_NODES,
    FIELD_REASON,
    FIELD_NAME, /* from here on, users' text */
    FIELD_WORK_DIR,
    FIELD_OUT,
    FIELD_ERR,
    FIELD_COUNT
};

static const char *const FIELDS[FIELD_COUNT] = {
    "JobID",      "JobArrayID",    "ArrayJobID", "ArrayTaskID", "HetJobID",   "UserID",
    "GroupID",    "State",         "RestartCnt", "BatchFlag",   "SubmitTime", "StartTime",
    "tres-alloc", "tres-per-node", "NumNodes",   "Cluster",     "NodeList",   "Reason",
    "Name",       "WorkDir",       "StdOut",     "StdErr",
};

static int64_t number(const char *text, int64_t otherwise)
{
    int64_t value = otherwise;
    text_to_number(text, UINT32_MAX, &value);
    return value;
}

static bool is_one_of(const char *state, const char *words)
{
    char word[64];
    text_format(word, sizeof word, " %s ", state);
    return strstr(words, word) != NULL;
}

/* Every word of Slurm's job_state_string. Those left out, and any new one, count as waiting:
 * PENDING, CONFIGURING, EXPEDITING, REQUEUED, REQUEUE_FED, REQUEUE_HOLD, RESV_DEL_HOLD and
 * SPECIAL_EXIT. REVOKED says only that the job is over on this cluster of a federation. */
static enum queue_phase phase_of(const char *state)
{
    if (is_one_of(state, " RUNNING RESIZING SIGNALING "))
        return QUEUE_RUNNING;
    if (is_one_of(state, " SUSPENDED STOPPED "))
        return QUEUE_SUSPENDED;
    if (is_one_of(state, " COMPLETING STAGE_OUT "))
        return QUEUE_COMPLETING;
    if (is_one_of(state, " COMPLETED FAILED CANCELLED TIMEOUT PREEMPTED NODE_FAIL BOOT_FAIL "
                         "DEADLINE OUT_OF_MEMORY REVOKED "))
        return QUEUE_ENDED;
    return QUEUE_WAITING;
}

/* The first has them only if the site accounts for GPUs: "cpu=8,gres/gpu=4". The second is what
 * each node was asked for: "gres:gpu:a100:4", "gres/gpu=4" or "gres/gpu". */
static int64_t count_gpus(const char *tres, const char *per_node, int64_t nodes)
{
    const char *total = strstr(tres, "gres/gpu=");
    if (total)
        return (uint32_t)strtoul(total + strlen("gres/gpu="), NULL, 10);
    const char *gpu = strstr(per_node, "gpu");
    if (!gpu || !strchr(":=,", gpu[strlen("gpu")]))
        return 0;
    char item[128];
    text_format(item, sizeof item, "%.*s", (int)strcspn(gpu, ","), gpu);
    const char *count = strrchr(item, '=') ? strrchr(item, '=') : strrchr(item, ':');
    return (uint16_t)(count ? number(count + 1, 1) : 1) * nodes;
}

static const char *text_or_empty(const char *text)
{
    return strcmp(text, "(null)") != 0 && strcmp(text, "N/A") != 0 ? text : "";
}

static struct queue_job make_job(const char *const field[FIELD_COUNT])
{
    /* Before the id comes the end of the last line, and any heading. */
    const char *line = strrchr(field[FIELD_ID], '\n');
    int64_t id = number(line ? line + 1 : field[FIELD_ID], -1);
    const char *errors = text_or_empty(field[FIELD_ERR]);
    return (struct queue_job){
        .id = id,
        .array_id = number(field[FIELD_ARRAY], id),
        .task = number(field[FIELD_TASK], -1),
        .leader = number(field[FIELD_LEADER], id),
        .uid = number(field[FIELD_UID], -1),
        .gid = number(field[FIELD_GID], -1),
        .restarts = number(field[FIELD_RESTARTS], 0),
        .gpus =
            count_gpus(field[FIELD_TRES], field[FIELD_GRES], number(field[FIELD_NODE_COUNT], 1)),
        .batch = number(field[FIELD_BATCH], 0) > 0,
        .phase = phase_of(field[FIELD_STATE]),
        .submitted = number(field[FIELD_SUBMITTED], 0) * SECOND,
        .started = number(field[FIELD_STARTED], 0) * SECOND,
        .label = field[FIELD_LABEL],
        .state = field[FIELD_STATE],
        .reason = field[FIELD_REASON],
        .cluster = text_or_empty(field[FIELD_CLUSTER]),
        .nodes = text_or_empty(field[FIELD_NODES]),
        .name = field[FIELD_NAME],
        .work_dir = field[FIELD_WORK_DIR],
        .log = *errors ? errors : text_or_empty(field[FIELD_OUT]),
    };
}

static int by_id(const void *left, const void *right)
{
    const struct queue_job *a = left;
    const struct queue_job *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

static int parse(struct queue *queue, const char *mark, size_t fields, struct fault *fault)
{
    size_t marks = 0;
    for (const char *at = queue->text; (at = strstr(at, mark)); at++)
        marks++;
    queue->jobs = calloc(marks / fields + 1, sizeof *queue->jobs);
    if (!queue->jobs)
        return fault_errno(fault, "cannot read the queue");
    char *at = queue->text;
    while (queue->count < marks / fields) {
        const char *field[FIELD_COUNT];
        for (size_t i = 0; i < FIELD_COUNT; i++) {
            char *end = i < fields ? strstr(at, mark) : NULL;
            field[i] = end ? at : "";
            if (end) {
                *end = '\0';
                at = end + strlen(mark);
            }
        }
        struct queue_job job = make_job(field);
        if (job.id < 0 || job.uid < 0 || job.gid < 0)
            break;
        queue->jobs[queue->count++] = job;
    }
    bool has_other_format = !marks && strpbrk(at, "0123456789") && !strchr(at, ':');
    if (queue->count * fields != marks || has_other_format)
        return fault_set(fault, EPROTO,
                         "squeue did not print the fields that it was asked for; put Slurm's own "
                         "squeue first in PATH");
    qsort(queue->jobs, queue->count, sizeof *queue->jobs, by_id);
    return 0;
}

/* A controller that is down is waited for once, and not again at each question. */
static char *run_squeue(const char *const argv[], const char *format, struct fault *fault)
{
    static struct fault last;
    static msec_t rest_until;
    msec_t began = clock_now();
    if (began < rest_until) {
        fault_set(fault, ETIMEDOUT, "%s", last.text);
        return NULL;
    }
    /* squeue would wait a minute for the file. */
    const char *conf = getenv("SLURM_CONF");
    if (conf && *conf && access(conf, F_OK) < 0) {
        fault_set(fault, EIO, "cannot read %s, which SLURM_CONF names", conf);
        return NULL;
    }
    char *text = tool_run(argv, format, TOOL_PATIENCE, fault);
    if (!text && clock_now() - began > SLOW_FAILURE && !strstr(fault->text, NO_SUCH_JOB)) {
        last = *fault;
        rest_until = clock_now() + MINUTE;
    }
    return text;
}

/* `scope` is --all, or --sibling for the copies on every cluster of a federation too. The caller
 * frees the queue, also after a failure. */
static int load(const char *scope, const char *filter, size_t fields, struct queue *queue,
                struct fault *fault)
{
    char mark[MARK_SIZE] = "~";
    char format[2048] = "SQUEUE_FORMAT2=";
    const char *const argv[] = { "squeue", "--noheader", "--all", "--states=all",
                                 scope,    filter,       NULL };
    *queue = (struct queue){ 0 };
    if (text_random(mark + 1, sizeof mark - 1) < 0)
        return fault_errno(fault, "cannot get random numbers");
    for (size_t i = 0; i < fields; i++)
        text_append(format, sizeof format, "%s%s:0%s", i ? "," : "", FIELDS[i], mark);
    queue->text = run_squeue(argv, format, fault);
    if (!queue->text)
        return errno == EIO && strstr(fault->text, NO_SUCH_JOB) ? 0 : -1;
    return parse(queue, mark, fields, fault);
}

/* The copy that runs, or else one that waits. */
static void take_live_copy(struct queue_job *job, const struct queue *copies)
{
    for (size_t i = 0; i < copies->count; i++) {
        const struct queue_job *copy = &copies->jobs[i];
        if (copy->id != job->id || copy->phase == QUEUE_ENDED || queue_holds_nodes(job))
            continue;
        job->phase = copy->phase;
        job->started = copy->started;
    }
}

/* A job's origin shows it as REVOKED both while it is on a sibling and after it has ended there. */
static int follow_revoked(const char *filter, struct queue *queue, struct fault *fault)
{
    struct queue copies = { 0 };
    int result = 0;
    bool loaded = false;
    for (size_t i = 0; i < queue->count && result == 0; i++) {
        if (strcmp(queue->jobs[i].state, "REVOKED") != 0)
            continue;
        if (!loaded)
            result = load("--sibling", filter, FIELD_NAME, &copies, fault);
        loaded = true;
        take_live_copy(&queue->jobs[i], &copies);
    }
    queue_free(&copies);
    return result;
}

static int ask(const char *filter, size_t fields, struct queue *queue, struct fault *fault)
{
    if (load("--all", filter, fields, queue, fault) == 0 &&
        follow_revoked(filter, queue, fault) == 0)
        return 0;
    queue_free(queue);
    return -1;
}

int queue_ask(const char *filter, struct queue *queue, struct fault *fault)
{
    if (!caller_is_root())
        return ask(filter, FIELD_COUNT, queue, fault);
    if (ask(filter, FIELD_NAME, queue, fault) < 0)
        return -1;
    bool own = queue->count > 0;
    for (size_t i = 0; i < queue->count; i++)
        own = own && queue->jobs[i].uid == 0;
    if (!own)
        return 0;
    queue_free(queue);
    return ask(filter, FIELD_COUNT, queue, fault);
}

int queue_ask_mine(struct queue *queue, struct fault *fault)
{
    char filter[32];
    text_format(filter, sizeof filter, "--user=%u", caller_uid());
    return ask(filter, FIELD_COUNT, queue, fault);
}

void queue_free(struct queue *queue)
{
    int error = errno;
    free(queue->jobs);
    free(queue->text);
    *queue = (struct queue){ 0 };
    errno = error;
}

const struct queue_job *queue_find(const struct queue *queue, int64_t id)
{
    struct queue_job key = { .id = id };
    return queue->count ? bsearch(&key, queue->jobs, queue->count, sizeof key, by_id) : NULL;
}

bool queue_is_new(const struct queue_job *job)
{
    return job->phase == QUEUE_WAITING && job->restarts == 0;
}

bool queue_is_young(const struct queue_job *job)
{
    return job->phase == QUEUE_RUNNING &&
           (!strcmp(job->reason, "Prolog") || clock_wall() - job->started < YOUTH);
}

bool queue_holds_nodes(const struct queue_job *job)
{
    return job->phase == QUEUE_RUNNING || job->phase == QUEUE_SUSPENDED;
}

/* A requeue counts as a submission, so the first one's time is lost. */
bool queue_was_there(const struct queue_job *job, msec_t time)
{
    return job->restarts > 0 || time >= job->submitted - CLOCK_SLACK;
}

struct setting {
    char text[256];
};

/* From `scontrol show config`, which is run once. Empty if that does not tell. */
static struct setting setting_of(const char *key)
{
    static char *config;
    static bool asked;
    struct fault ignored;
    struct setting setting = { "" };
    char start[64];
    if (!asked)
        config = tool_run((const char *const[]){ "scontrol", "show", "config", NULL }, NULL,
                          TOOL_PATIENCE, &ignored);
    asked = true;
    text_format(start, sizeof start, "\n%s ", key);
    const char *value = config ? strstr(config, start) : NULL;
    if (value && (value = strstr(value, "= ")))
        text_format(setting.text, sizeof setting.text, "%.*s", (int)strcspn(value + 2, "\n"),
                    value + 2);
    return setting;
}

const char *queue_cluster(const struct queue *queue)
{
    static char name[128];
    if (queue->count > 0 && *queue->jobs[0].cluster)
        text_copy(name, sizeof name, queue->jobs[0].cluster);
    else if (!*name)
        text_copy(name, sizeof name, setting_of("ClusterName").text);
    return name;
}

bool queue_may_hide(uid_t user)
{
    return user != geteuid() && !caller_is_root() && strstr(setting_of("PrivateData").text, "jobs");
}
