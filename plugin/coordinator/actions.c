/* Does the actions that take time, each in its worker, and turns their results into events. Runs as
 * the job's user. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cluster/job_check.h"
#include "coordinator/coordinator.h"
#include "coordinator/digester.h"
#include "coordinator/files/event_log.h"
#include "coordinator/files/status_file.h"
#include "coordinator/files/storage.h"
#include "coordinator/pruner.h"
#include "coordinator/time_limit.h"
#include "store/base/folder.h"
#include "util/files.h"
#include "util/say.h"
#include "util/text.h"

#define LOG_BACKLOG_MAX 1000

/* Holds its own copy of all that the action and the event point to. */
struct errand {
    struct task task;
    const struct kind *kind;
    struct action action;
    struct event event;
    struct opening opening;
    struct memory memory;
    struct progress progress;
    struct conclusion conclusion;
    struct request requests[REQUESTS_MAX];
    msec_t asked_at;
    struct fault fault;
    size_t used;
    char texts[10 * PATH_MAX];
};

struct kind {
    void (*work)(struct errand *errand);
    unsigned worker;
    bool needs_store;
    enum event_type answer; /* EVENT_TIME: none */
};

static void start(const struct kind *kind, const struct action *action);

struct line {
    struct task task;
    char text[];
};

static void write_line(struct task *task)
{
    say("%s", ((struct line *)task)->text);
}

static void submit_text(unsigned worker, void (*work)(struct task *), const char *text)
{
    size_t size = strlen(text) + 1;
    struct line *line = worker_pending(&coordinator.workers[worker]) < LOG_BACKLOG_MAX
                            ? malloc(sizeof *line + size)
                            : NULL;
    if (!line)
        return;
    line->task = (struct task){ .work = work };
    memcpy(line->text, text, size);
    worker_submit(&coordinator.workers[worker], &line->task);
}

void actions_say(const char *line)
{
    submit_text(WORKER_LOG, write_line, line);
}

void actions_tell(const char *format, ...)
{
    char line[SAY_MAX];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    actions_say(line);
}

static void empty_trash(struct task *task)
{
    struct fault fault;
    if (store_empty_trash(((struct line *)task)->text, &fault) < 0)
        actions_say(fault.text);
}

void actions_empty_trash(const char *dir)
{
    submit_text(WORKER_TRASH, empty_trash, dir);
}

static const char *dir_of(const struct errand *errand)
{
    return coordinator.folders.kept[errand->action.folder]->dir;
}

static struct store *store_of(const struct errand *errand)
{
    return folders_store(&coordinator.folders, errand->action.folder);
}

static void keep(struct errand *errand, const char **text)
{
    if (!*text)
        return;
    char *copy = errand->texts + errand->used;
    text_copy(copy, PATH_MAX, *text);
    errand->used += strlen(copy) + 1;
    *text = copy;
}

static void conclude(struct errand *errand, int result)
{
    errand->event.error = result < 0 ? errand->fault.text : NULL;
}

static void take_record(struct errand *errand, int result, const struct job_record *record)
{
    errand->event.final = result < 0 && errno == EPERM;
    /* A job that Slurm has forgotten is over. */
    if (result < 0 && errno == ESRCH)
        errand->event.job =
            (struct job_view){ .state = JOB_IS_CANCELLED, .end = NEVER, .length = NEVER };
    else if (result < 0)
        conclude(errand, result);
    else
        errand->event.job = coordinator_view(record);
    if (result == 0)
        time_limit_notice(record);
}

static void load_job(struct errand *errand)
{
    struct job_record record;
    take_record(errand, cluster_load_job(coordinator.plan.job, &record, &errand->fault), &record);
}

/* The job as our requeue left it. Only the Slurm worker touches these. */
static struct job_record requeued;
static msec_t requeued_at;

/* Below a script we do not outlive the requeue, so our last words are written first. */
static void await_writers(void)
{
    struct worker *workers = coordinator.workers;
    msec_t end = clock_now() + 2 * SECOND;
    while (clock_now() < end &&
           (worker_pending(&workers[WORKER_FILES]) || worker_pending(&workers[WORKER_LOG]) ||
            worker_pending(&workers[WORKER_STATUS]) || worker_pending(&workers[WORKER_SYSLOG])))
        clock_sleep(SECOND / 100);
}

static void requeue(struct errand *errand)
{
    uint32_t job = coordinator.plan.job;
    if (coordinator.plan.below_script)
        await_writers();
    int result = cluster_requeue(job, coordinator.restarts, &requeued, &errand->fault);
    requeued_at = result < 0 ? 0 : clock_now();
    take_record(errand, result, &requeued);
    /* While a requeued job completes, Slurm counts only the nodes that it still holds. */
    requeued.node_count = coordinator.plan.nodes;
    if (result == 0 && requeued.view.state == JOB_IS_REQUEUED && *errand->action.text)
        cluster_exclude(job, &requeued, errand->action.text, actions_say);
}

static void hasten(struct errand *errand)
{
    struct fault *fault = &errand->fault;
    uint32_t job = coordinator.plan.job;
    bool recent = requeued_at && clock_now() < requeued_at + SECOND / 10;
    if ((recent || cluster_load_job(job, &requeued, fault) == 0) &&
        cluster_hasten(job, &requeued, coordinator.plan.fast_requeue, fault) == 0)
        return;
    fault_set(fault, errno,
              "cannot bring the next attempt forward (%s); it waits Slurm's usual time",
              fault->text);
    actions_say(fault->text);
}

static void check_nodes(struct errand *errand)
{
    char nodes[PATH_MAX];
    char *dead = errand->texts + errand->used;
    text_copy(nodes, sizeof nodes, errand->action.text);
    for (char *rest = nodes, *node; (node = strtok_r(rest, ",", &rest));) {
        if (!cluster_node_answers(node))
            text_append(dead, PATH_MAX, "%s,", node);
    }
    errand->event.text = dead;
}

static void check_gpus(struct errand *errand)
{
    char *failed = errand->texts + errand->used;
    const struct plan *plan = &coordinator.plan;
    struct job_check check = { .job = plan->job,
                               .gpus = plan->gpus,
                               .skip = errand->action.text,
                               .patience = errand->action.length,
                               .tell = actions_tell };
    job_check_run(&check, failed, PATH_MAX);
    errand->event.text = failed;
}

/* A first opening that fails leaves no store, so that the next try does all of it again. */
static int try_open(void *context, struct fault *fault)
{
    struct errand *errand = context;
    const struct action *action = &errand->action;
    bool again = store_of(errand) != NULL;
    if (again && store_choose_again(store_of(errand), fault) < 0)
        return -1;
    if (folders_open(&coordinator.folders, action->folder, action->text, &errand->opening, fault) ==
        0)
        return 0;
    if (!again && store_of(errand)) {
        store_close(store_of(errand));
        coordinator.folders.kept[action->folder]->store = NULL;
    }
    return -1;
}

static void open_folder(struct errand *errand)
{
    struct opening *opening = &errand->opening;
    int failures =
        storage_retry(try_open, errand, coordinator.length, actions_tell, &errand->fault);
    errand->event.final = failures < 0 && !folder_may_recover(errno);
    conclude(errand, failures);
    if (failures < 0)
        return;
    if (failures > 0)
        actions_tell("%s can be used again", dir_of(errand));
    const char **texts[] = { &opening->dir,    &opening->run_id,     &opening->staging,
                             &opening->latest, &opening->checkpoint, &opening->sight.name };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        keep(errand, texts[i]);
    /* Only a slow save makes it worth asking. The attempt reads it no sooner than this event. */
    if (errand->action.folder == 0 && coordinator.cluster.preempts_by_partition &&
        opening->memory.save_time > coordinator.plan.kill_wait)
        coordinator.plan.grace = cluster_grace(coordinator.partition);
    if (errand->action.folder == 0) {
        event_log_open(&coordinator.folders);
        time_limit_open();
    }
    errand->event.opening = opening;
    actions_empty_trash(dir_of(errand));
}

static void begin(struct errand *errand)
{
    char *path = errand->texts + errand->used;
    conclude(errand, store_begin(store_of(errand), errand->action.save, path, &errand->fault));
    errand->event.outcome.path = path;
}

static void note_commit(struct errand *errand)
{
    store_write_state(store_of(errand), &errand->fault);
}

static void commit(struct errand *errand)
{
    static const struct kind noting = { note_commit, WORKER_FILES, true, EVENT_TIME };
    const struct action *action = &errand->action;
    struct store_commit save = { .save = action->save,
                                 .step = action->step,
                                 .ranks = (uint32_t)action->count,
                                 .keep = action->keep };
    conclude(errand, store_commit(store_of(errand), &save, &errand->fault));
    if (!errand->event.error) {
        event_log_commit(&coordinator.folders, dir_of(errand), action,
                         action->length + clock_now() - errand->asked_at, save.bytes);
        digester_add(dir_of(errand), store_latest(store_of(errand))->path);
        pruner_start(errand->action.folder, false);
        start(&noting, &(struct action){ .folder = action->folder });
    }
    errand->event.outcome =
        (struct outcome){ store_latest(store_of(errand))->path, save.progress, save.bytes };
    keep(errand, &errand->event.outcome.path);
    actions_empty_trash(dir_of(errand));
}

static void discard(struct errand *errand)
{
    store_discard(store_of(errand), errand->action.save);
    actions_empty_trash(dir_of(errand));
}

static void look(struct errand *errand)
{
    struct sight *sight = &errand->event.sight;
    conclude(errand, folders_look(&coordinator.folders, errand->action.folder,
                                  (enum look)errand->action.count, sight, &errand->fault));
    keep(errand, &sight->name);
    keep(errand, &sight->regress);
}

static void remember(struct errand *errand)
{
    folders_remember(&coordinator.folders, errand->action.folder, &errand->memory,
                     (int)errand->action.count);
}

static void record_event(struct errand *errand)
{
    event_log_record(&coordinator.folders, dir_of(errand), errand->action.text, errand->action.step,
                     errand->action.detail);
}

static void report(struct errand *errand)
{
    errand->event.request_count = status_file_write(&coordinator.folders, &errand->progress,
                                                    coordinator_now(), errand->requests);
    errand->event.requests = errand->requests;
    pruner_look_for_questions();
}

static void answer_request(struct errand *errand)
{
    request_answer(coordinator.plan.dir, errand->requests);
}

static void record_ending(struct errand *errand)
{
    event_log_conclude(&coordinator.folders, &errand->conclusion, errand->action.detail);
}

static void log_ending(struct errand *errand)
{
    event_log_syslog(&coordinator.folders, &errand->conclusion, errand->action.detail);
}

static void obey_stop(struct errand *errand)
{
    (void)errand;
    folders_obey_stop(&coordinator.folders);
}

static void close_folders(struct errand *errand)
{
    /* What was spared for this attempt would otherwise stay for good. */
    bool last = errand->action.count > 0;
    for (unsigned folder = 0; last && folder < FOLDERS_MAX; folder++)
        pruner_start(folder, true);
    folders_close(&coordinator.folders);
}

static const struct kind kinds[] = {
    [ACTION_LOAD_JOB] = { load_job, WORKER_SLURM, false, EVENT_JOB },
    [ACTION_REQUEUE] = { requeue, WORKER_SLURM, false, EVENT_REQUEUED },
    [ACTION_HASTEN] = { hasten, WORKER_SLURM, false, EVENT_TIME },
    [ACTION_CHECK_NODES] = { check_nodes, WORKER_SLURM, false, EVENT_NODES },
    [ACTION_CHECK_GPUS] = { check_gpus, WORKER_GPUS, false, EVENT_GPUS },
    [ACTION_OPEN] = { open_folder, WORKER_FILES, false, EVENT_OPENED },
    [ACTION_BEGIN] = { begin, WORKER_FILES, true, EVENT_BEGUN },
    [ACTION_COMMIT] = { commit, WORKER_FILES, true, EVENT_COMMITTED },
    [ACTION_DISCARD] = { discard, WORKER_FILES, true, EVENT_TIME },
    [ACTION_LOOK] = { look, WORKER_FILES, true, EVENT_LOOKED },
    [ACTION_REMEMBER] = { remember, WORKER_FILES, true, EVENT_TIME },
    [ACTION_RECORD] = { record_event, WORKER_FILES, true, EVENT_TIME },
    [ACTION_REPORT] = { report, WORKER_STATUS, false, EVENT_REPORTED },
    [ACTION_ANSWER] = { answer_request, WORKER_STATUS, false, EVENT_TIME },
    [ACTION_CONCLUDE] = { record_ending, WORKER_FILES, true, EVENT_TIME },
    [ACTION_OBEY_STOP] = { obey_stop, WORKER_FILES, false, EVENT_TIME },
    [ACTION_FINISH] = { close_folders, WORKER_FILES, false, EVENT_TIME },
};

static void work(struct task *task)
{
    struct errand *errand = (struct errand *)task;
    const struct kind *kind = errand->kind;
    if (kind->needs_store && !store_of(errand))
        conclude(errand, fault_set(&errand->fault, EBADF, "the folder could not be opened"));
    else
        kind->work(errand);
}

static void done(struct task *task)
{
    coordinator_take(&((struct errand *)task)->event);
}

static void start(const struct kind *kind, const struct action *action)
{
    struct errand *errand = calloc(1, sizeof *errand);
    if (!errand) /* the lead agent starts another coordinator */
        abort();
    errand->task = (struct task){ .work = work, .done = kind->answer == EVENT_TIME ? NULL : done };
    errand->kind = kind;
    errand->asked_at = clock_now();
    errand->action = *action;
    errand->event =
        (struct event){ .type = kind->answer, .folder = action->folder, .save = action->save };
    keep(errand, &errand->action.text);
    keep(errand, &errand->action.detail);
    if (action->memory)
        errand->memory = *action->memory;
    if (action->progress)
        errand->progress = *action->progress;
    if (action->request)
        errand->requests[0] = *action->request;
    if (action->conclusion)
        errand->conclusion = *action->conclusion;
    worker_submit(&coordinator.workers[kind->worker], &errand->task);
}

void actions_start(const struct action *action)
{
    /* The admin hears of an ending even if the folder blocks, or was refused. */
    static const struct kind logging = { log_ending, WORKER_SYSLOG, false, EVENT_TIME };
    start(&kinds[action->type], action);
    if (action->type == ACTION_CONCLUDE)
        start(&logging, action);
}
