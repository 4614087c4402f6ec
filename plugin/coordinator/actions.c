/* Does the actions that take time, each in its worker, and turns their results into events. Runs as
 * the job's user. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "coordinator/coordinator.h"
#include "coordinator/digester.h"
#include "coordinator/files/event_log.h"
#include "coordinator/files/room.h"
#include "coordinator/files/status_file.h"
#include "coordinator/files/storage.h"
#include "coordinator/job_actions.h"
#include "coordinator/last_word.h"
#include "coordinator/notify.h"
#include "coordinator/pruner.h"
#include "coordinator/recorder.h"
#include "coordinator/superseded.h"
#include "coordinator/time_limit.h"
#include "store/base/folder.h"
#include "store/request.h"
#include "util/say.h"
#include "util/text.h"

#define LOG_BACKLOG_MAX 1000

struct kind {
    void (*work)(struct pending *pending);
    enum worker worker;
    bool needs_store;
    enum event_type answer; /* EVENT_TIME: none */
};

static void start(const struct kind *kind, const struct action *action);

static void write_line(void *line)
{
    if (!superseded_is_known())
        say("%s", (char *)line);
}

static void submit_text(enum worker worker, worker_step *work, const char *text)
{
    char *copy = worker_pending(worker) < LOG_BACKLOG_MAX ? strdup(text) : NULL;
    if (copy)
        worker_submit(worker, work, NULL, copy);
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

static void empty_trash(void *dir)
{
    static struct fault told;
    struct fault fault;
    if (store_empty_trash(dir, &fault) == 0 || !strcmp(fault.text, told.text))
        return;
    actions_say(fault.text);
    told = fault;
}

void actions_empty_trash(const char *dir)
{
    submit_text(WORKER_TRASH, empty_trash, dir);
}

static const char *dir_of(const struct pending *pending)
{
    return coordinator.folders.kept[pending->action.folder]->dir;
}

static struct store *store_of(const struct pending *pending)
{
    return folders_store(&coordinator.folders, pending->action.folder);
}

static void keep(struct pending *pending, const char **text)
{
    if (!*text)
        return;
    char *copy = pending->texts + pending->used;
    text_copy(copy, PATH_MAX, *text);
    pending->used += strlen(copy) + 1;
    *text = copy;
}

/* A first opening that fails leaves no store, so that the next try does all of it again. */
static int try_open(void *context, struct fault *fault)
{
    struct pending *pending = context;
    const struct action *action = &pending->action;
    bool again = store_of(pending) != NULL;
    if (again && store_choose_again(store_of(pending), fault) < 0)
        return -1;
    if (folders_open(&coordinator.folders, action->folder, action->name, &pending->opening,
                     fault) == 0)
        return 0;
    if (!again && store_of(pending)) {
        store_close(store_of(pending));
        coordinator.folders.kept[action->folder]->store = NULL;
    }
    return -1;
}

static void open_folder(struct pending *pending)
{
    struct opening *opening = &pending->opening;
    int failures =
        storage_retry(try_open, pending, coordinator.length, actions_tell, &pending->fault);
    pending->event.final = failures < 0 && !folder_may_recover(errno);
    pending_conclude(pending, failures);
    if (failures < 0)
        return;
    if (failures > 0)
        actions_tell("%s can be used again", dir_of(pending));
    const char **texts[] = { &opening->dir,    &opening->run_id,     &opening->staging,
                             &opening->latest, &opening->checkpoint, &opening->found.name };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        keep(pending, texts[i]);
    /* Only a slow save makes it worth asking. The attempt reads it no sooner than this event. */
    bool saves_slowly = opening->memory.save_time > coordinator.plan.kill_wait;
    if (pending->action.folder == 0 && coordinator.cluster.preempts_by_partition && saves_slowly)
        coordinator.plan.grace = cluster_grace(coordinator.partition);
    if (pending->action.folder == 0) {
        last_word_tell();
        time_limit_open();
    }
    pending->event.opening = opening;
    actions_empty_trash(dir_of(pending));
}

static void begin(struct pending *pending)
{
    char *path = pending->texts + pending->used;
    pending_conclude(pending,
                     store_begin(store_of(pending), pending->action.save, path, &pending->fault));
    pending->event.stored.path = path;
}

static void note_commit(struct pending *pending)
{
    store_write_state(store_of(pending), &pending->fault);
}

static void commit(struct pending *pending)
{
    static const struct kind noting = { note_commit, WORKER_FILES, true, EVENT_TIME };
    const struct action *action = &pending->action;
    const struct commit *order = &action->commit;
    struct store_commit save = { .save = order->save,
                                 .step = order->step,
                                 .ranks = (uint32_t)order->ranks,
                                 .keep = order->keep };
    pending_conclude(pending, store_commit(store_of(pending), &save, &pending->fault));
    if (pending->event.error && folder_is_full(errno))
        pruner_make_room(action->folder);
    if (!pending->event.error) {
        event_log_commit(&coordinator.folders, dir_of(pending), order,
                         order->took + clock_now() - pending->asked_at, save.bytes);
        digester_add(dir_of(pending), store_latest(store_of(pending))->path);
        pruner_start(pending->action.folder, false);
        start(&noting, &(struct action){ .folder = action->folder });
    }
    pending->event.stored = (struct stored){ order->save, store_latest(store_of(pending))->path,
                                             save.progress, save.bytes };
    keep(pending, &pending->event.stored.path);
    actions_empty_trash(dir_of(pending));
}

static void discard(struct pending *pending)
{
    struct fault ignored; /* the trash's worker tells of it */
    int error = room_try(dir_of(pending));
    store_discard(store_of(pending), pending->action.save);
    if (error) {
        store_empty_trash(dir_of(pending), &ignored); /* first, as the log may need room too */
        room_tell_of_none(dir_of(pending), error, actions_tell);
        pruner_make_room(pending->action.folder);
    }
    actions_empty_trash(dir_of(pending));
}

static void look(struct pending *pending)
{
    struct look_result *found = &pending->event.found;
    pending_conclude(pending, folders_look(&coordinator.folders, pending->action.folder,
                                           pending->action.depth, found, &pending->fault));
    keep(pending, &found->name);
    keep(pending, &found->regress);
    keep(pending, &found->advice);
}

static void remember(struct pending *pending)
{
    folders_remember(&coordinator.folders, pending->action.folder, &pending->memory,
                     pending->action.remember.stalls);
}

static void record_event(struct pending *pending)
{
    event_log_record(&coordinator.folders, dir_of(pending), pending->action.record.event,
                     pending->action.record.step, pending->action.record.detail);
}

static void write_status(struct pending *pending)
{
    struct run_status status =
        status_file_describe(&coordinator.folders, &pending->progress, coordinator_now());
    notify_take_status(&status);
    pending->event.posted.count =
        status_file_write(&coordinator.folders, &status, pending->requests);
    pending->event.posted.requests = pending->requests;
    pruner_look_for_questions();
}

static void answer_request(struct pending *pending)
{
    request_answer(coordinator.plan.dir, pending->requests);
}

static void record_ending(struct pending *pending)
{
    event_log_conclude(&coordinator.folders, &pending->conclusion, pending->action.conclude.detail);
}

static void log_ending(struct pending *pending)
{
    event_log_syslog(&coordinator.folders, &pending->conclusion, pending->action.conclude.detail);
}

static void obey_stop(struct pending *pending)
{
    (void)pending;
    folders_obey_stop(&coordinator.folders);
}

static void close_folders(struct pending *pending)
{
    /* What was spared for this attempt would otherwise stay for good. */
    bool last = pending->action.finish.trash_patience > 0;
    for (unsigned folder = 0; last && folder < FOLDERS_MAX; folder++)
        pruner_start(folder, true);
    struct kept_folder *const *kept = coordinator.folders.kept;
    bool has_finished = kept[0] && kept[0]->memory.finished;
    folders_close(&coordinator.folders, has_finished);
    for (unsigned folder = 0; has_finished && folder < FOLDERS_MAX; folder++) {
        if (kept[folder])
            actions_empty_trash(kept[folder]->dir);
    }
}

static const struct kind kinds[] = {
    [ACTION_LOAD_JOB] = { job_action_load, WORKER_SLURM, false, EVENT_JOB },
    [ACTION_REQUEUE] = { job_action_requeue, WORKER_SLURM, false, EVENT_REQUEUED },
    [ACTION_HASTEN] = { job_action_hasten, WORKER_SLURM, false, EVENT_TIME },
    [ACTION_CHECK_NODES] = { job_action_check_nodes, WORKER_SLURM, false, EVENT_NODES },
    [ACTION_CHECK_GPUS] = { job_action_check_gpus, WORKER_GPUS, false, EVENT_GPUS },
    [ACTION_OPEN] = { open_folder, WORKER_FILES, false, EVENT_OPENED },
    [ACTION_BEGIN] = { begin, WORKER_FILES, true, EVENT_BEGUN },
    [ACTION_COMMIT] = { commit, WORKER_FILES, true, EVENT_COMMITTED },
    [ACTION_DISCARD] = { discard, WORKER_FILES, true, EVENT_TIME },
    [ACTION_LOOK] = { look, WORKER_FILES, true, EVENT_LOOKED },
    [ACTION_REMEMBER] = { remember, WORKER_FILES, true, EVENT_TIME },
    [ACTION_RECORD] = { record_event, WORKER_FILES, true, EVENT_TIME },
    [ACTION_WRITE_STATUS] = { write_status, WORKER_STATUS, false, EVENT_REQUESTS },
    [ACTION_ANSWER] = { answer_request, WORKER_STATUS, false, EVENT_TIME },
    [ACTION_CONCLUDE] = { record_ending, WORKER_FILES, true, EVENT_TIME },
    [ACTION_OBEY_STOP] = { obey_stop, WORKER_FILES, false, EVENT_TIME },
    [ACTION_FINISH] = { close_folders, WORKER_FILES, false, EVENT_TIME },
};

static void work(void *data)
{
    struct pending *pending = data;
    const struct kind *kind = pending->kind;
    bool is_in_folder = kind->worker == WORKER_FILES || kind->worker == WORKER_STATUS;
    enum action_type type = pending->action.type;
    /* As it opens, begins and commits, the store looks for a later attempt by itself. */
    bool is_guarded = type == ACTION_OPEN || type == ACTION_BEGIN || type == ACTION_COMMIT;
    if (is_in_folder && (is_guarded ? superseded_is_known() : superseded_in_folder()))
        return;
    if (kind->needs_store && !store_of(pending))
        pending_conclude(pending,
                         fault_set(&pending->fault, EBADF, "the folder could not be opened"));
    else
        kind->work(pending);
    if (is_guarded && pending->event.error)
        superseded_in_folder();
}

static void done(void *data)
{
    const struct pending *pending = data;
    if (superseded_is_known())
        coordinator_take(&(struct event){ .type = EVENT_SUPERSEDED });
    else if (pending->kind->answer != EVENT_TIME)
        coordinator_take(&pending->event);
}

static void keep_own_copy(struct pending *pending)
{
    struct action *action = &pending->action;
    switch (action->type) {
    case ACTION_REQUEUE:
        keep(pending, &action->requeue.exclude);
        pending->conclusion = *action->requeue.conclusion;
        break;
    case ACTION_CHECK_NODES:
        keep(pending, &action->nodes.suspects);
        break;
    case ACTION_CHECK_GPUS:
        keep(pending, &action->gpus.skip);
        break;
    case ACTION_OPEN:
        keep(pending, &action->name);
        break;
    case ACTION_BEGIN:
        pending->event.stored.save = action->save;
        break;
    case ACTION_COMMIT:
        pending->event.stored.save = action->commit.save;
        keep(pending, &action->commit.reason);
        break;
    case ACTION_REMEMBER:
        pending->memory = *action->remember.memory;
        break;
    case ACTION_RECORD:
        keep(pending, &action->record.event);
        keep(pending, &action->record.detail);
        break;
    case ACTION_WRITE_STATUS:
        pending->progress = *action->progress;
        break;
    case ACTION_ANSWER:
        pending->requests[0] = *action->answer;
        break;
    case ACTION_CONCLUDE:
        pending->conclusion = *action->conclude.conclusion;
        keep(pending, &action->conclude.detail);
        break;
    default:
        break;
    }
}

static void start(const struct kind *kind, const struct action *action)
{
    struct pending *pending = calloc(1, sizeof *pending);
    if (!pending) /* the lead agent starts another coordinator */
        abort();
    pending->kind = kind;
    pending->asked_at = clock_now();
    pending->action = *action;
    pending->event = (struct event){ .type = kind->answer, .folder = action->folder };
    keep_own_copy(pending);
    worker_submit(kind->worker, work, done, pending);
}

void actions_start(const struct action *action)
{
    /* The admin hears of an ending even if the folder blocks, or was refused. */
    static const struct kind logging = { log_ending, WORKER_SYSLOG, false, EVENT_TIME };
    start(&kinds[action->type], action);
    if (action->type == ACTION_CONCLUDE)
        start(&logging, action);
    recorder_take_action(action);
    notify_take_action(action);
}

msec_t actions_await(void)
{
    msec_t until = notify_await();
    return until ? until : recorder_await();
}

void actions_refuse(const char *why)
{
    notify_of_refusal(why);
}
